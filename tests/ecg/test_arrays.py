import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.lib.stride_tricks import sliding_window_view

from cardiotwin.ecg.arrays import mean, moving_sum, padded, sort_across, windows

SIZES = st.integers(1, 20)


def noise(*shape):
    return np.random.default_rng(shape).normal(size=shape)


@given(SIZES, SIZES)
def test_mean_and_padding_match_numpy(rows, width):
    values = noise(rows, 7)
    np.testing.assert_allclose(mean(values), values.mean(axis=-1))
    np.testing.assert_array_equal(padded(values, width), np.pad(values, ((0, 0), (width, width))))


@given(SIZES, SIZES, SIZES)
def test_windows_match_numpy(width, spare, step):
    values = noise(width + spare - 1)
    expected = sliding_window_view(values, width)[::step]
    np.testing.assert_array_equal(windows(values, width, step), expected)


@given(SIZES, SIZES, SIZES)
def test_a_moving_sum_keeps_the_rows_apart(rows, width, spare):
    values = noise(rows, width + spare)[:, 1:]
    expected = sliding_window_view(values, width, axis=1).sum(axis=2)
    np.testing.assert_allclose(moving_sum(values, width), expected, atol=1e-12)


# The refractory period leaves room for 53 beats in a strip.
@pytest.mark.parametrize("count", range(1, 55))
def test_the_sorting_network_sorts(count):
    values = noise(count, 3, 500).round(1)
    np.testing.assert_array_equal(sort_across(list(values.copy())), np.sort(values, axis=0))
