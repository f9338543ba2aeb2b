"""The targets, as ratios within one run wherever the machine's speed would otherwise decide."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from math import inf
from statistics import median
from typing import NamedTuple, Self

from benchmarks.compare.litserving import Setting
from benchmarks.compare.load import Timing

CLIENTS = (1, 8, 64)
STORING = ("FHIR", "REST")
REQUIRED_LOAD_PERCENT = 70


class Round(NamedTuple):
    """Timings from the same minute. Ours are by route, with one client and with the most."""

    floor: Timing
    alone: dict[str, Timing]
    loaded: dict[str, Timing]
    stack: Timing


@dataclass
class Figures:
    """What the parts measured. A list of timings follows ``CLIENTS``."""

    rounds: list[Round] = field(default_factory=list)
    ours: dict[str, list[Timing]] = field(default_factory=dict)
    open_loop: dict[tuple[int, str], Timing] = field(default_factory=dict)
    wrapped: list[Timing] = field(default_factory=list)
    stack: dict[tuple[Setting, int], Timing] = field(default_factory=dict)
    ready_s: dict[int, float] = field(default_factory=dict)
    memory_mb: dict[int, float] = field(default_factory=dict)
    stored_kb: float | None = None
    full_against_empty: dict[str, float] = field(default_factory=dict)


class Row(NamedTuple):
    name: str
    figure: float
    unit: str
    at_most: float = inf
    at_least: float = 0
    spread: str = ""

    @classmethod
    def of(cls, name: str, figures: list[float], unit: str, **bounds: float) -> Self:
        spread = f" ({min(figures):.3g} to {max(figures):.3g})"
        return cls(name, median(figures), unit, spread=spread, **bounds)

    @property
    def missed(self) -> bool:
        return not self.at_least <= self.figure <= self.at_most

    def __str__(self) -> str:
        bound = f"at least {self.at_least}" if self.at_least else f"at most {self.at_most}"
        verdict = f"{bound}{self.unit} | {'MISSED' if self.missed else 'met'}"
        bounded = self.at_least or self.at_most < inf
        result = f"{self.figure:.3g}{self.unit}{self.spread}"
        return f"| {self.name} | {result} | {verdict if bounded else '|'} |"


def rows(figures: Figures) -> Iterator[Row]:
    for route in STORING if figures.rounds else ():
        yield from _stored_route(route, figures.rounds)
    for route in figures.ours.keys() - STORING if figures.wrapped else ():
        ratio = peak(figures.ours[route]).per_second / peak(figures.wrapped).per_second
        yield Row(f"{route}: throughput against LitServe around ours", ratio, "x")
    for (percent, arrivals), timing in figures.open_loop.items():
        name = f"p99 at {percent}% of peak, {arrivals} arrivals, against one client's median"
        ratio = timing.p99_ms / figures.ours["FHIR"][0].median_ms
        yield Row(name, ratio, "x", 4 if percent == REQUIRED_LOAD_PERCENT else inf)
    if figures.memory_mb:
        (early, early_mb), *_, (late, late_mb) = figures.memory_mb.items()
        most_mb = max(figures.memory_mb.values())
        yield Row(f"Memory a worker, over {late:,} requests", most_mb, " MB", 400)
        yield Row(f"Its growth after the first {early:,}", late_mb / early_mb, "x", 1.05)
    for workers, seconds in figures.ready_s.items():
        yield Row(f"Start to ready, `--workers {workers}`", seconds, " s", 3)
    for name, ratio in figures.full_against_empty.items():
        yield Row(f"Full database against empty: {name[0].lower()}{name[1:]}", ratio, "x", 1.2)
    if figures.stored_kb is not None:
        yield Row("Storage for one ECG with its result", figures.stored_kb, " kB", 100)


def _stored_route(route: str, rounds: list[Round]) -> Iterator[Row]:
    throughputs = [each.loaded[route].per_second / each.stack.per_second for each in rounds]
    yield Row.of(f"{route}: throughput against the stack", throughputs, "x", at_least=10)
    medians_ms = [each.alone[route].median_ms for each in rounds]
    yield Row.of(f"{route}: median, one client", medians_ms, " ms", at_most=25)
    floors = [each.alone[route].median_ms / each.floor.median_ms for each in rounds]
    yield Row.of(f"{route}: that against the floor", floors, "x", at_most=3)


def peak(timings: list[Timing]) -> Timing:
    return max(timings, key=lambda timing: timing.per_second)
