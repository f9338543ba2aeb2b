"""Brings a strip of any rate to the 100 Hz signal that the networks were trained on."""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from cardiotwin.ecg.arrays import median
from cardiotwin.values import Floats

Spectrum = NDArray[np.complexfloating]

NETWORK_RATE_HZ, NETWORK_SAMPLES = 100, 1000
FREQUENCIES_HZ = np.fft.rfftfreq(NETWORK_SAMPLES, 1 / NETWORK_RATE_HZ)

# PTB-XL's 100 Hz records against its 500 Hz ones: the gain at 40, 41, ... 50 Hz, and how early.
ROLL_OFF = (1.0, 0.981, 0.919, 0.795, 0.615, 0.412, 0.231, 0.102, 0.032, 0.006, 0.0)
ADVANCE_S = 0.00125
# It includes the scale, as NumPy runs an unscaled inverse FFT in double precision at half speed.
RESPONSE = (
    NETWORK_SAMPLES
    * np.interp(FREQUENCIES_HZ, np.arange(40, 51), ROLL_OFF)
    * np.exp(2j * np.pi * FREQUENCIES_HZ * ADVANCE_S)
).astype(np.complex64)


@lru_cache(maxsize=16)
def _ramps(samples: int) -> Floats:
    rising = np.arange(samples) / samples
    return np.array([1 - rising, rising], np.float32)


def drift(signal: Floats, samples: int) -> Floats:
    """The straight line from each lead's first value to its last, drawn with ``samples`` points.

    An FFT joins the two ends of a signal, and rings unless this line is taken out first.
    """
    return signal.take((0, -1), axis=1) @ _ramps(samples)


def without_drift(signal: Floats) -> Floats:
    line = drift(signal, signal.shape[1])
    return np.subtract(signal, line, out=line)


def spectrum_of(signal: Floats) -> Spectrum:
    """The real FFT of (lead, sample) less its ``drift``, divided by the number of samples."""
    return np.fft.rfft(without_drift(signal), norm="forward")


def to_network_rate(signal_mv: Floats, spectrum: Spectrum | None = None) -> Floats:
    """Ten seconds shaped (lead, sample), as float32 at 100 Hz with each lead's median removed.

    A caller that has the signal's ``spectrum_of`` can pass it.
    """
    signal_mv = signal_mv.astype(np.float32, copy=False)
    if signal_mv.shape[1] != NETWORK_SAMPLES:
        spectrum = spectrum_of(signal_mv) if spectrum is None else spectrum
        low = np.fft.irfft(spectrum[:, : len(RESPONSE)] * RESPONSE)
        signal_mv = low + drift(signal_mv, NETWORK_SAMPLES)
    return signal_mv - median(signal_mv)[:, None]
