"""The FBSE, TQWT and morphogram streams of the paper's section 4.2, with a name for each value."""

from collections.abc import Sequence

import numpy as np

from cardiotwin.ecg.arrays import median
from cardiotwin.ecg.fbse import COEFFICIENTS, fbse, fbse_bands_hz
from cardiotwin.ecg.morphogram import MORPHOGRAM, morphogram
from cardiotwin.ecg.quantity import Quantity
from cardiotwin.ecg.recording import LEADS
from cardiotwin.ecg.resampling import (
    FREQUENCIES_HZ,
    NETWORK_RATE_HZ,
    NETWORK_SAMPLES,
    without_drift,
)
from cardiotwin.ecg.tqwt import BANDS_HZ, power_spectrum, tqwt_energies
from cardiotwin.values import Flags, Floats

# Over ten seconds, 24 coefficients reach only 1.2 Hz and change with where the beats happen to
# fall. Over one beat, from 0.1 s before the QRS to 0.5 s after, they reach 20 Hz and do not.
BEAT_OFFSETS = np.arange(-10, 50)
BEAT_S = len(BEAT_OFFSETS) / NETWORK_RATE_HZ
_AVERAGING = np.full((1, len(BEAT_OFFSETS)), 1 / len(BEAT_OFFSETS), np.float32)
WANDER_HZ = 0.7
# An orthonormal basis, shaped (wave, time), of the strip's 13 Fourier components below that.
_PHASES = np.outer(FREQUENCIES_HZ[FREQUENCIES_HZ < WANDER_HZ], np.arange(NETWORK_SAMPLES))
_PHASES *= 2 * np.pi / NETWORK_RATE_HZ
_WAVES = np.vstack([np.cos(_PHASES), np.sin(_PHASES[1:])])
_WANDER = (_WAVES / np.linalg.norm(_WAVES, axis=1, keepdims=True)).astype(np.float32)

STREAM_QUANTITIES: dict[str, tuple[Quantity, ...]] = {
    "fbse": tuple(
        Quantity(
            f"fbse_{lead.lower()}_{order}",
            f"beat component in {lead} at {low:.1f}-{high:.1f} Hz",
            "mV",
        )
        for lead in LEADS
        for order, (low, high) in enumerate(fbse_bands_hz(BEAT_S), 1)
    ),
    "tqwt": tuple(
        Quantity(
            f"tqwt_{lead.lower()}_{level}",
            f"energy in {lead} at {max(low, WANDER_HZ):.0f}-{high:.0f} Hz",
            "dB",
            decimals=1,
        )
        for lead in LEADS
        for level, (low, high) in enumerate(BANDS_HZ, 1)
    ),
    "morphogram": MORPHOGRAM,
}


def without_wander(signal_100: Floats) -> Floats:
    """The signal above 0.7 Hz, so that breathing and movement do not count as ECG energy."""
    steady = without_drift(signal_100)
    steady -= steady @ _WANDER.T @ _WANDER
    return steady


def typical_beat(signal_100: Floats, beats_ms: Sequence[float]) -> Floats | None:
    """The median of the whole beats, each less its mean, shaped (lead, 60); None without any."""
    first, last = -BEAT_OFFSETS[0].item(), NETWORK_SAMPLES - 1 - BEAT_OFFSETS[-1].item()
    positions = (time_ms * NETWORK_RATE_HZ / 1000 for time_ms in beats_ms)
    if not (whole := [at for at in positions if first <= at < last]):
        return None
    index = BEAT_OFFSETS[:, None] + np.array(whole).astype(int)
    before, after = signal_100.take(index, axis=1), signal_100.take(index + 1, axis=1)
    beats = before + (after - before) * np.array([at % 1 for at in whole], np.float32)
    return median(beats - _AVERAGING @ beats)


def stream_features(
    signal_100: Floats, usable: Flags, beats_ms: Sequence[float]
) -> dict[str, Floats]:
    """Float32 vectors in the order of ``STREAM_QUANTITIES``, with NaN where unmeasurable.

    ``signal_100`` is the network input, in which a lead that is not ``usable`` is all zeros.
    """
    steady = without_wander(signal_100)
    beat = typical_beat(signal_100, beats_ms)
    coefficients = np.full((len(LEADS), COEFFICIENTS), np.nan) if beat is None else fbse(beat)
    power = power_spectrum(steady)
    energies = tqwt_energies(power)
    coefficients[~usable] = energies[~usable] = np.nan
    return {
        "fbse": coefficients.ravel().astype(np.float32),
        "tqwt": energies.ravel().astype(np.float32),
        "morphogram": morphogram(steady, power, beats_ms),
    }
