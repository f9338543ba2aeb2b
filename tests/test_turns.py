from functools import partial
from itertools import count

from hypothesis import given
from hypothesis import strategies as st

from cardiotwin import turns
from cardiotwin.turns import in_turns, keeping_turn, pass_turn
from cardiotwin.twin.stopwatch import Stopwatch


@given(st.lists(st.integers(0, 5), max_size=6))
def test_every_job_ends_a_stage_before_any_begins_the_next(lengths):
    done = []

    def job(number):
        for stage in range(lengths[number]):
            done.append((stage, number))
            pass_turn()

    in_turns([partial(job, number) for number in range(len(lengths))])
    assert done == sorted((stage, n) for n, length in enumerate(lengths) for stage in range(length))


def test_a_job_that_keeps_its_turn_is_not_interrupted_and_binds_no_other():
    done = []

    def keeper():
        with keeping_turn():
            done.append("take")
            pass_turn()
            done.append("give back")
        pass_turn()
        done.append("end")

    in_turns([keeper, lambda: (done.append("other"), pass_turn(), done.append("other's end"))])
    assert done == ["take", "give back", "other", "end", "other's end"]


def test_a_stage_is_timed_without_the_turns_of_others(monkeypatch):
    clock_s, timings_s = [0], [{}, {}]
    monkeypatch.setattr(turns, "perf_counter", lambda: clock_s[0])

    def job(timings_s, seconds):
        watch = Stopwatch(timings_s)
        for stage, factor in zip("ab", count(1)):
            clock_s[0] += seconds * factor
            watch.lap(stage)

    in_turns([partial(job, timings_s[0], 1), partial(job, timings_s[1], 10)])
    assert timings_s == [{"a": 1, "b": 2}, {"a": 10, "b": 20}]
