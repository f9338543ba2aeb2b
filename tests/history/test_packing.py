from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis.extra import numpy as arrays

from cardiotwin.history.packing import pack_signal, samples_digest, unpack_signal
from tests.support import real_ecg
from tests.synthetic import synthetic_ecg


@given(arrays.arrays(np.uint32, arrays.array_shapes(min_dims=2, max_dims=2, max_side=40)))
def test_any_bit_pattern_comes_back(bits):
    restored = unpack_signal(pack_signal(bits.view(np.float32)))
    np.testing.assert_array_equal(restored.view(np.uint32), bits, strict=True)


def test_values_too_close_for_the_rank_table_come_back():
    signal_mv = np.random.default_rng(0).normal(size=(12, 5000)).astype(np.float32)
    signal_mv[3, 100:200] = np.nan
    np.testing.assert_array_equal(unpack_signal(pack_signal(signal_mv)), signal_mv, strict=True)


@pytest.mark.parametrize("mv_per_count", [0.001, 0.00488, 1 / 1024])
def test_a_recording_takes_under_a_byte_a_sample_at_any_gain(mv_per_count):
    signal_mv = (np.rint(real_ecg().signal_mv[:, ::2] / mv_per_count) * mv_per_count).astype("f4")
    packed = pack_signal(signal_mv)
    assert len(packed) < signal_mv.size
    np.testing.assert_array_equal(unpack_signal(packed), signal_mv)


def test_the_digest_sees_a_microvolt_and_a_lead_name_but_no_rounding():
    ecg = synthetic_ecg()
    rounded = np.nextafter(ecg.signal_mv, np.float32(-10))
    changed = ecg.signal_mv.copy()
    changed[11, -1] += 0.001
    assert samples_digest(replace(ecg, signal_mv=rounded)) == samples_digest(ecg)
    assert samples_digest(replace(ecg, signal_mv=changed)) != samples_digest(ecg)
    assert samples_digest(replace(ecg, leads=ecg.leads[::-1])) != samples_digest(ecg)


@pytest.mark.parametrize("distinct", [2**15 - 1, 2**15, 2**15 + 1])
def test_the_widest_steps_come_back_where_ranks_outgrow_two_bytes(distinct):
    signal_mv = np.array([[*range(distinct), 0, distinct - 1]], np.float32)
    np.testing.assert_array_equal(unpack_signal(pack_signal(signal_mv)), signal_mv, strict=True)


def test_the_digest_takes_all_gaps_alike_and_both_zeros():
    ecg = synthetic_ecg()
    one, other = ecg.signal_mv.copy(), ecg.signal_mv.copy()
    one[0, :2], other[0, :2] = (np.nan, 0.0), (-np.nan, -1e-9)
    assert samples_digest(replace(ecg, signal_mv=one)) == samples_digest(
        replace(ecg, signal_mv=other)
    )
