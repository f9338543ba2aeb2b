import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import j0, jn_zeros

from cardiotwin.ecg.fbse import fbse, fbse_bands_hz
from cardiotwin.ecg.morphogram import MORPHOGRAM, morphogram
from cardiotwin.ecg.resampling import spectrum_of, to_network_rate
from cardiotwin.ecg.streams import STREAM_QUANTITIES, stream_features, without_wander
from cardiotwin.ecg.tqwt import ALPHA, BANDS_HZ, BETA, FLOOR_MV2, power_spectrum, tqwt_energies
from tests.synthetic import synthetic_ecg

TIME_S = np.arange(1000) / 100
ALL = np.ones(12, bool)


def noise(seed, samples=1000):
    return np.random.default_rng(seed).normal(size=(12, samples))


def linear(energies_db):
    return (10 ** (energies_db / 10) - 1) * FLOOR_MV2


def recording(delay_ms=0):
    ecg = synthetic_ecg(rate_hz=1000, duration_s=11, heart_rate_bpm=60, rr_jitter=0)
    signal = to_network_rate(ecg.signal_mv[:, delay_ms : delay_ms + 10_000])
    return signal, list(np.arange(440 - delay_ms, 10_000, 1000.0))


@given(st.integers(30, 300))
def test_fbse_is_equation_1(samples):
    signal = noise(samples, samples)
    for k, root in enumerate(jn_zeros(0, 24)):
        basis = j0(root * np.arange(samples) / samples)
        expected = signal @ basis / np.sqrt(np.sum(basis**2))
        np.testing.assert_allclose(fbse(signal)[:, k], expected, atol=1e-5)


@pytest.mark.parametrize("order", [3, 11, 22])
def test_an_fbse_coefficient_answers_to_the_band_in_its_name(order):
    frequency_hz = fbse_bands_hz(0.6)[order].mean()
    wave = np.cos(2 * np.pi * frequency_hz * TIME_S[:60] - np.pi / 4)
    assert np.abs(fbse(wave)).argmax() == order


def filter_bank(signal):
    """The transform itself: split the spectrum in two, rescale both parts, and repeat."""
    spectrum, total = np.fft.rfft(signal, norm="ortho"), len(signal)
    for level in range(1, 7):
        size = 2 * (len(spectrum) - 1)
        low_size = 2 * round(ALPHA**level * total / 2)
        high_size = 2 * round(BETA * ALPHA ** (level - 1) * total / 2)
        start, stop = (size - high_size) // 2, low_size // 2
        angle = np.linspace(0, np.pi, stop - start + 1)
        theta = (1 + np.cos(angle)) * np.sqrt(2 - np.cos(angle)) / 2
        low, high = spectrum[: stop + 1].copy(), spectrum[start:].copy()
        low[start:] *= theta
        high[: len(theta)] *= theta[::-1]
        yield np.fft.irfft(high, norm="ortho")
        spectrum = low
    yield np.fft.irfft(spectrum, norm="ortho")


def test_tqwt_energies_are_those_of_the_filter_bank():
    signal, _ = recording()
    expected = [[np.sum(band**2) / 1000 for band in filter_bank(lead)] for lead in signal]
    # The filter bank rounds its band edges to whole frequency bins.
    np.testing.assert_allclose(linear(tqwt_energies(power_spectrum(signal))), expected, rtol=0.06)


@given(st.integers(0, 1000))
def test_tqwt_keeps_all_the_energy(seed):
    signal = noise(seed)
    found = linear(tqwt_energies(power_spectrum(signal))).sum(axis=1)
    np.testing.assert_allclose(found, np.mean(signal**2, axis=1), rtol=1e-5)


@pytest.mark.parametrize("band", range(7))
def test_a_tone_lands_in_the_tqwt_band_that_names_it(band):
    tone = np.sin(2 * np.pi * BANDS_HZ[band].mean() * TIME_S)
    assert tqwt_energies(power_spectrum(tone)).argmax() == band


@given(st.integers(0, 1000))
def test_wander_is_all_that_lies_below_0_7_hz(seed):
    signal = noise(seed).cumsum(axis=1)
    spectrum = spectrum_of(signal)
    spectrum[:, :7] = 0
    expected = np.fft.irfft(spectrum, norm="forward")
    np.testing.assert_allclose(without_wander(signal), expected, atol=1e-4)


def test_morphogram_values_follow_their_definitions():
    signal = noise(0)
    signal[1] = np.sin(2 * np.pi * 4 * TIME_S) + np.sin(2 * np.pi * 12 * TIME_S)
    matrix = np.corrcoef(signal)
    pairs, chest = matrix[np.triu_indices(12, 1)], [matrix[i, i + 1] for i in range(6, 11)]
    expected = {
        "beat_rate_bpm": 60,
        "beat_sdnn_ms": 200,
        "beat_rmssd_ms": np.sqrt((400**2 + 200**2) / 2),
        "beat_variation_percent": 20,
        "correlation_mean": pairs.mean(),
        "correlation_strength": np.abs(pairs).mean(),
        "correlation_chest_mean": np.mean(chest),
        "correlation_chest_lowest": min(chest),
        "correlation_i_avf": matrix[0, 5],
        "correlation_ii_iii": matrix[1, 2],
        "correlation_v1_v6": matrix[6, 11],
        "correlation_v2_v5": matrix[7, 10],
        "spectral_centroid_hz": 8,
        "spectral_spread_hz": 4,
        "hjorth_mobility_hz": np.sqrt(80),
        "hjorth_complexity": np.sqrt((4**4 + 12**4) / 2) / 80,
    }
    values = morphogram(signal, power_spectrum(signal), [0, 800, 2000, 3000])
    assert {q.name: v for q, v in zip(MORPHOGRAM, values, strict=True)} == pytest.approx(
        expected, rel=1e-4
    )


def test_every_value_has_a_name_of_its_own():
    signal, beats_ms = recording()
    features = stream_features(signal, ALL, beats_ms)
    assert {name: len(v) for name, v in features.items()} == {
        "fbse": 288,
        "tqwt": 84,
        "morphogram": 16,
    }
    for name, values in features.items():
        quantities = STREAM_QUANTITIES[name]
        assert (
            len({q.name for q in quantities}) == len({q.label for q in quantities}) == len(values)
        )
        assert values.dtype == np.float32
        assert np.isfinite(values).all()


@given(st.integers(1, 999))
def test_features_do_not_depend_on_where_the_beats_fall_or_on_wander(delay_ms):
    signal, beats_ms = recording()
    expected = stream_features(signal, ALL, beats_ms)
    signal, beats_ms = recording(delay_ms)
    wander = (0.1 * np.sin(2 * np.pi * 0.2 * TIME_S)).astype(np.float32)
    found = stream_features(signal + wander, ALL, beats_ms)
    assert np.abs(found["fbse"] - expected["fbse"]).max() < 0.1 * np.abs(expected["fbse"]).max()
    assert np.abs(found["tqwt"] - expected["tqwt"]).mean() < 0.5


def test_a_dead_lead_is_unmeasured_and_spoils_no_other():
    signal, beats_ms = recording()
    signal[6] = 0
    features = stream_features(signal, np.arange(12) != 6, beats_ms)
    for name, values in features.items():
        named = [" V1 " in q.label for q in STREAM_QUANTITIES[name]]
        assert np.isnan(values).tolist() == named


@pytest.mark.parametrize("beats_ms", [[], [20.0], [9990.0]])
def test_an_empty_strip_gives_no_values(beats_ms):
    features = stream_features(np.zeros((12, 1000), np.float32), ~ALL, beats_ms)
    assert all(np.isnan(values).all() for values in features.values())
