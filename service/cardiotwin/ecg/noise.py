"""Tells a noisy lead from an unusual one. Signals are (lead, 1000) at 100 Hz, without wander."""

import numpy as np

from cardiotwin.ecg.arrays import moving_sum
from cardiotwin.ecg.resampling import median
from cardiotwin.values import Flags, Floats

# The backbones are trained with Gaussian noise of up to 0.22 mV, and the estimate scatters.
TESTED_MV = 0.27
# Worth telling the reader: about one PTB-XL record in three hundred has this much.
NOTABLE_MV = 0.05
# A lead's own noise is added to that of the leads which predict it.
UNSHARED_MV = 0.4
# The tested Gaussian noise reaches 0.13 mV on this measure, as does 0.2 mV of electrode motion.
MOTION_MV = 0.145
# RMS of the median lead below 0.7 Hz.
WANDER_MV = 1.0
# In fold 9, leads recorded together stay above 0.4, and above 0.15 under muscle noise.
QUIET_SHARE = 0.1
MIN_LEADS = 6
MEDIAN_TO_SD = 1.4826


def broadband_mv(signal_mv: Floats) -> Floats:
    """Each lead's SD of white noise, from its median curvature, which waves barely move."""
    slope = signal_mv[:, 1:] - signal_mv[:, :-1]
    return median(np.abs(slope[:, 1:] - slope[:, :-1])) * (MEDIAN_TO_SD / 6**0.5)


def _unshared(signal_mv: Floats) -> tuple[Floats, Floats]:
    """Each lead regressed on the others: the robust SD of what is left, and the R squared.

    Any rhythm, however odd, is one heart seen from every lead, so the others predict it.
    """
    covariance = (signal_mv @ signal_mv.T).astype(float) / signal_mv.shape[1]
    variance = covariance.diagonal() + 1e-6
    covariance.flat[:: len(variance) + 1] += 1e-4 * variance + 1e-6
    precision = np.linalg.inv(covariance)
    # Row i of the precision matrix, scaled, takes from lead i its regression on the others.
    left = (precision / precision.diagonal()[:, None]).astype(np.float32) @ signal_mv
    return MEDIAN_TO_SD * median(np.abs(left)), 1 - 1 / (precision.diagonal() * variance)


def strangers(signal_mv: Floats, noise_mv: Floats) -> Flags:
    """The leads with much that the others do not share: a loose electrode, or no heart at all."""
    if len(signal_mv) < MIN_LEADS:
        return np.zeros(len(signal_mv), dtype=bool)
    left_mv, shared = _unshared(signal_mv)
    # Under heavy noise everywhere, a small lead shares little too, and is no worse than the rest.
    odd_one_out = (median(shared) > 0.5) & ((noise_mv > 2 * median(noise_mv)) | (shared < 0.05))
    return np.asarray((left_mv > UNSHARED_MV) | ((shared < 0.1) & odd_one_out))


def out_of_step(signal_mv: Floats, limbs: int) -> bool:
    """Whether the first ``limbs`` leads and the rest are each quiet during the other's QRS."""
    steepness = (signal_mv[:, 2:] - signal_mv[:, 1:-1]) ** 2
    activity = moving_sum(np.array([steepness[:limbs].sum(0), steepness[limbs:].sum(0)]), 10)
    busy = np.sort(activity)[:, -60].tolist()
    return all(
        median(activity[own][activity[other] >= busy[other]]) < QUIET_SHARE * busy[own]
        for own, other in ((0, 1), (1, 0))
    )


def motion_mv(signal_mv: Floats) -> float:
    """The median lead's unshared SD below about 10 Hz, where artefacts pass for ST and T waves."""
    if len(signal_mv) < MIN_LEADS:
        return 0.0
    slow = moving_sum(signal_mv, 5)[:, ::5] / 5
    return float(median(_unshared(slow)[0]))
