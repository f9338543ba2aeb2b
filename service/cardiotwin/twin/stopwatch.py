"""Times the stages of an analysis."""

from cardiotwin.turns import own_time_s, pass_turn


class Stopwatch:
    def __init__(self, timings_s: dict[str, float] | None) -> None:
        self._timings_s = {} if timings_s is None else timings_s
        self._last_s = own_time_s()

    def lap(self, stage: str) -> None:
        """End a stage, which any ECGs that share the thread now go through too."""
        now_s = own_time_s()
        self._timings_s[stage], self._last_s = now_s - self._last_s, now_s
        pass_turn()
