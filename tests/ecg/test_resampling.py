import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from cardiotwin.ecg.arrays import median
from cardiotwin.ecg.recording import Strip
from cardiotwin.ecg.resampling import ADVANCE_S, to_network_rate
from cardiotwin_training.data.ptbxl import PtbXl
from tests.support import outside_folder


def tone(rate_hz, frequency_hz, advance_s=0.0):
    time_s = np.arange(round(10 * rate_hz)) / rate_hz + advance_s
    return np.tile(np.sin(2 * np.pi * frequency_hz * time_s + 0.4) + 0.3 * time_s, (12, 1))


def resampled(signal_mv, rate_hz):
    return Strip(signal_mv.astype(np.float32), rate_hz, np.ones(12, bool)).network_mv


@pytest.mark.parametrize("rate_hz", [125, 240, 250, 257, 500, 500.1, 1000, 2000])
@pytest.mark.parametrize("frequency_hz", [0.37, 11.13, 39.04])
def test_the_pass_band_is_kept_at_any_rate(rate_hz, frequency_hz):
    found = resampled(tone(rate_hz, frequency_hz), rate_hz)
    expected = tone(100, frequency_hz, ADVANCE_S)
    expected -= np.median(expected)
    assert (found.shape, found.dtype) == ((12, 1000), np.float32)
    np.testing.assert_allclose(found[:, 20:-20], expected[:, 20:-20], atol=0.01)


@pytest.mark.parametrize("frequency_hz", [50, 60.04, 101, 230])
def test_nothing_above_the_band_folds_into_it(frequency_hz):
    found = resampled(tone(500, frequency_hz), 500)[0, 20:-20]
    assert np.abs(np.diff(found) - 0.003).max() < 0.01


def test_a_100_hz_strip_is_not_filtered_twice():
    signal_mv = tone(100, 44).astype(np.float32)
    np.testing.assert_allclose(resampled(signal_mv, 100), signal_mv - np.median(signal_mv[0]))


@given(st.floats(100, 2000))
def test_a_dead_lead_stays_zero_and_an_offset_goes(rate_hz):
    signal_mv = tone(rate_hz, 5)
    signal_mv[1] += 300
    signal_mv[2] = 0
    found = resampled(signal_mv, rate_hz)
    assert not found[2].any()
    np.testing.assert_allclose(found[1], found[0], atol=1e-3)


@given(arrays(float, st.tuples(st.just(3), st.integers(1, 9)), elements=st.floats(-9, 9)))
def test_median_matches_numpy(values):
    np.testing.assert_allclose(median(values), np.median(values, axis=-1))


def test_500_hz_records_become_the_published_100_hz_ones():
    ptbxl = PtbXl(outside_folder("CARDIOTWIN_TEST_DATA"))
    errors_uv = []
    for ecg_id in ptbxl.paired_ids:
        high, low = (to_network_rate(ptbxl.ecg(ecg_id, rate).signal_mv) for rate in (500, 100))
        # PTB-XL's 500 Hz records hold their last value for the final 0.1 s.
        errors_uv.append(1000 * (high - low)[:, 20:-30].std(axis=1).mean())
    assert len(errors_uv) >= 100
    assert np.mean(errors_uv) < 1.5
