"""Finds mains hum at 50 or 60 Hz and subtracts it, leaving a strip without hum as it is."""

from functools import lru_cache

import numpy as np

from cardiotwin.ecg.recording import STRIP_S
from cardiotwin.ecg.resampling import Spectrum
from cardiotwin.values import Floats

MAINS_HZ = (50, 60)
HARMONICS = (1, 2, 3)
HUM_MV = 0.01
# In bins of 0.1 Hz: how far the mains may stray, and the reach of the background on each side.
# A regular heart has harmonics too, but they come in rows, less than 5 Hz apart.
STRAY, BACKGROUND = 5, 50
# A low sampling rate can fold a harmonic into the ECG's own band, which must stay untouched.
LOWEST_BIN = 35 * STRIP_S


def _line(
    spectrum: Spectrum, leads: list[int], samples: int, frequency_hz: int, harmonic: int
) -> int | None:
    """The bin of a narrow peak in the ``leads`` near that multiple of the frequency, if any."""
    centre = harmonic * frequency_hz * STRIP_S % samples
    centre = min(centre, samples - centre)
    if centre < LOWEST_BIN:
        return None
    start, stray = centre - BACKGROUND, harmonic * STRAY
    power = np.abs(spectrum[leads, start : centre + BACKGROUND + 1]) ** 2
    near = power[:, BACKGROUND - stray : BACKGROUND + stray + 1]
    if near.max() < (HUM_MV / 2) ** 2:
        return None
    peak = BACKGROUND - stray + int(near.sum(axis=0).argmax())
    background = np.delete(power, np.s_[peak - STRAY : peak + STRAY + 1], axis=1).max(axis=1)
    stands_out = power[:, peak] > np.maximum(6 * background, (HUM_MV / 2) ** 2)
    return start + peak if stands_out.any() else None


@lru_cache(maxsize=16)
def _hum_space(samples: int, line: int) -> Floats:
    """An orthonormal basis, shaped (sample, n), for a tone whose size and phase drift slowly."""
    envelopes = np.polynomial.legendre.legvander(np.linspace(-1, 1, samples), 5)
    phase = 2 * np.pi * line * np.arange(samples)[:, None] / samples
    tones = np.hstack([envelopes * np.cos(phase), envelopes * np.sin(phase)])
    basis, sizes, _ = np.linalg.svd(tones, full_matrices=False)
    return np.ascontiguousarray(basis[:, sizes > 1e-6 * sizes[0]], np.float32)


def remove_hum(signal_mv: Floats, spectrum: Spectrum, leads: list[int]) -> int | None:
    """Subtract hum from (lead, sample) in place, and return the mains frequency if any is found.

    ``spectrum`` is the real FFT, divided by the number of samples. Hum is sought in ``leads``.
    """
    samples = signal_mv.shape[1]
    for mains_hz in MAINS_HZ:
        if _line(spectrum, leads, samples, mains_hz, 1) is None:
            continue
        for line in {_line(spectrum, leads, samples, mains_hz, n) for n in HARMONICS}:
            if line is not None:
                space = _hum_space(samples, line)
                signal_mv -= (signal_mv - signal_mv.mean(axis=1, keepdims=True)) @ space @ space.T
        return mains_hz
    return None
