"""Lets one thread take several jobs through the same stages together.

An analysis is many small stages, and each pushes the last one's code and tables out of the CPU's
caches. Run for one ECG after another, a stage finds them still there. Every job does exactly the
work that it would do alone, so its answer does not depend on its company.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from time import perf_counter

from greenlet import getcurrent, greenlet

_kept: ContextVar[bool] = ContextVar("kept", default=False)


class _Turn(greenlet):
    def __init__(self, job: Callable[[], object], *, has_company: bool) -> None:
        super().__init__(job)
        self.has_company, self.away_s = has_company, 0.0


def in_turns(jobs: Sequence[Callable[[], object]]) -> None:
    """Run each job up to its next ``pass_turn``, round and round, until all have ended.

    A job must handle its own errors.
    """
    turns = [_Turn(job, has_company=len(jobs) > 1) for job in jobs]
    while turns:
        for turn in turns:
            turn.switch()
        turns = [turn for turn in turns if not turn.dead]


def has_company() -> bool:
    turn = getcurrent()
    return isinstance(turn, _Turn) and turn.has_company


def pass_turn() -> None:
    """Let the other jobs catch up. Outside ``in_turns`` it does nothing."""
    turn = getcurrent()
    if isinstance(turn, _Turn) and turn.parent is not None and not _kept.get():
        left_s = perf_counter()
        turn.parent.switch()
        turn.away_s += perf_counter() - left_s


@contextmanager
def keeping_turn() -> Iterator[None]:
    """For a job that holds what another may wait for: on one thread, that would be for ever."""
    token = _kept.set(True)
    try:
        yield
    finally:
        _kept.reset(token)


def own_time_s() -> float:
    """A clock that stands still while other jobs have their turns."""
    turn = getcurrent()
    return perf_counter() - (turn.away_s if isinstance(turn, _Turn) else 0)
