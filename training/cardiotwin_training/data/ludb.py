"""The Lobachevsky University database (LUDB): wave boundaries that cardiologists marked."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import wfdb

from cardiotwin.ecg.measure import BOUNDARIES
from cardiotwin.ecg.recording import LEADS, Strip
from cardiotwin.values import Floats

# Each interval's first and last boundary.
INTERVALS = {
    "pr_ms": ("p_onset", "qrs_onset"),
    "qrs_ms": ("qrs_onset", "qrs_offset"),
    "qt_ms": ("qrs_onset", "t_offset"),
}
# A wave that is marked in fewer leads has no boundary over all leads.
MIN_MARKED_LEADS = 6


class Record(NamedTuple):
    """``boundaries_ms`` is shaped (beat, boundary) in the order of ``BOUNDARIES``.

    Each is the second-earliest onset or second-latest offset over the leads, or NaN.
    """

    name: str
    strip: Strip
    boundaries_ms: Floats

    def reference_ms(self, interval: str) -> float | None:
        """The median over the beats, or None if no beat has both boundaries."""
        first, last = (self.boundaries_ms[:, BOUNDARIES.index(b)] for b in INTERVALS[interval])
        known = (last - first)[np.isfinite(last - first)]
        return float(np.median(known)) if len(known) else None


def read_ludb(data_dir: Path) -> list[Record]:
    """Every record under ``data_dir/ludb``; none if it is absent."""
    headers = sorted((data_dir / "ludb").rglob("*.hea"))
    return [_read(header.with_suffix("")) for header in headers]


def _read(path: Path) -> Record:
    # The headers' gains scale each lead to 1 mV from peak to peak; the counts are microvolts.
    record = wfdb.read_record(path, layout="uniform", kind="digital")
    signal_mv = np.ascontiguousarray(record.signals.values.T / 1000, np.float32)
    rate_hz = record.metadata.fs
    strip = Strip(signal_mv, rate_hz, np.ones(12, dtype=bool))
    marked: dict[str, list[Floats]] = {"p": [], "N": [], "t": []}
    for lead in LEADS:
        marks = wfdb.read_annotations(path, annotator=lead.lower())
        symbols = "".join(marks.symbol)
        for at, symbol in enumerate(symbols):
            if symbols[at - 1 : at + 2] == f"({symbol})" and symbol in marked:
                marked[symbol].append(marks.sample[at - 1 : at + 2] * 1000 / rate_hz)
    p, qrs, t = (_over_leads(marked[symbol]) for symbol in "pNt")
    edges_ms = np.concatenate([[-np.inf], qrs[:, 0], [np.inf]])
    beats = np.full((len(qrs), len(BOUNDARIES)), np.nan)
    for beat, (before, onset, after) in enumerate(
        zip(edges_ms, edges_ms[1:], edges_ms[2:], strict=False)
    ):
        beats[beat, 2:4] = qrs[beat]
        for wave in p[(p[:, 0] > max(before, onset - 500)) & (p[:, 0] < onset)][-1:]:
            beats[beat, :2] = wave
        for wave in t[(t[:, 1] > onset) & (t[:, 1] < min(after, onset + 800))][:1]:
            beats[beat, 4] = wave[1]
    return Record(path.name, strip, beats)


def _over_leads(marks: list[Floats]) -> Floats:
    """Group the leads' (onset, peak, offset) marks by beat, into rows of (onset, offset)."""
    waves = np.array(sorted(marks, key=lambda mark: mark[1])).reshape(-1, 3)
    groups = np.split(waves, 1 + np.flatnonzero(np.diff(waves[:, 1]) > 150))
    return np.array(
        [
            (np.sort(group[:, 0])[1], np.sort(group[:, 2])[-2])
            for group in groups
            if len(group) >= MIN_MARKED_LEADS
        ]
    ).reshape(-1, 2)
