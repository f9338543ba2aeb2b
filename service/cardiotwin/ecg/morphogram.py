"""Sixteen summaries of rhythm, lead agreement and spectrum: the paper's section 4.2, stream 4."""

import math
from collections.abc import Sequence
from itertools import combinations, pairwise
from statistics import fmean

import numpy as np

from cardiotwin.ecg.arrays import mean
from cardiotwin.ecg.beats import intervals, variability_ms
from cardiotwin.ecg.limb_leads import LIMBS
from cardiotwin.ecg.quantity import Quantity
from cardiotwin.ecg.recording import LEADS
from cardiotwin.ecg.resampling import FREQUENCIES_HZ
from cardiotwin.values import Floats

NAMED_PAIRS = (("I", "aVF"), ("II", "III"), ("V1", "V6"), ("V2", "V5"))
MORPHOGRAM = (
    Quantity("beat_rate_bpm", "mean beat rate", "bpm", ("slow", "medium", "fast"), 0),
    Quantity("beat_sdnn_ms", "SDNN of all beats", "ms", decimals=0),
    Quantity("beat_rmssd_ms", "RMSSD of all beats", "ms", decimals=0),
    Quantity("beat_variation_percent", "RR variation of all beats", "%", decimals=1),
    Quantity("correlation_mean", "mean correlation between leads", ""),
    Quantity("correlation_strength", "mean absolute correlation between leads", ""),
    Quantity("correlation_chest_mean", "mean correlation of adjacent chest leads", ""),
    Quantity("correlation_chest_lowest", "lowest correlation of adjacent chest leads", ""),
    *(
        Quantity(f"correlation_{a}_{b}".lower(), f"correlation of {a} with {b}", "")
        for a, b in NAMED_PAIRS
    ),
    Quantity("spectral_centroid_hz", "spectral centroid of II", "Hz", decimals=1),
    Quantity("spectral_spread_hz", "spectral spread of II", "Hz", decimals=1),
    Quantity("hjorth_mobility_hz", "Hjorth mobility of II", "Hz", decimals=1),
    Quantity("hjorth_complexity", "Hjorth complexity of II", ""),
)

_ALL_PAIRS = tuple(combinations(range(len(LEADS)), 2))
_CHEST_PAIRS = tuple(pairwise(range(LIMBS, len(LEADS))))
_NAMED_PAIRS = tuple((LEADS.index(a), LEADS.index(b)) for a, b in NAMED_PAIRS)
_MOMENTS = FREQUENCIES_HZ[1:] ** np.array([[0], [1], [2], [4]])


def _rhythm(beats_ms: Sequence[float]) -> list[float]:
    rr_ms = intervals(beats_ms)
    if len(rr_ms) < 2:
        return [60000 / rr_ms[0] if rr_ms else np.nan, np.nan, np.nan, np.nan]
    mean_ms, (sdnn_ms, rmssd_ms) = fmean(rr_ms), variability_ms(rr_ms)
    return [60000 / mean_ms, sdnn_ms, rmssd_ms, 100 * sdnn_ms / mean_ms]


def _correlations(signal: Floats) -> list[float]:
    centred = signal - mean(signal)[:, None]
    products = centred @ centred.T
    norms = np.sqrt(products.diagonal())
    live = norms.tolist()
    norms[norms == 0] = np.nan
    matrix = (products / (norms[:, None] * norms)).tolist()
    pairs, chest = (
        [matrix[a][b] for a, b in group if live[a] and live[b]] or [np.nan]
        for group in (_ALL_PAIRS, _CHEST_PAIRS)
    )
    named = [matrix[a][b] for a, b in _NAMED_PAIRS]
    return [fmean(pairs), fmean([*map(abs, pairs)]), fmean(chest), min(chest), *named]


def _spectrum(power: Floats) -> list[float]:
    total, *moments = (_MOMENTS @ power[1:]).tolist()
    if total == 0:
        return [np.nan] * 4
    first, second, fourth = (moment / total for moment in moments)
    spread = math.sqrt(max(second - first**2, 0))
    return [first, spread, math.sqrt(second), math.sqrt(fourth) / second]


def morphogram(signal_100: Floats, power_mv2: Floats, beats_ms: Sequence[float]) -> Floats:
    """The values that ``MORPHOGRAM`` names, from (12, 1000) in mV and its ``power_spectrum``.

    The beats are those that the measurements use, found over all leads, where the paper runs
    a second detector on lead II. An all-zero lead is left out, and what is unmeasurable is NaN.
    """
    lead_ii = power_mv2[LEADS.index("II")]
    values = [*_rhythm(beats_ms), *_correlations(signal_100), *_spectrum(lead_ii)]
    return np.array(values, np.float32)
