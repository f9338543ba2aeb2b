import os

import pytest
from hypothesis import settings

settings.register_profile("quick", max_examples=30, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")
# Tests run in several processes, which would otherwise each start a thread for every core.
os.environ.setdefault("OMP_NUM_THREADS", "1")


@pytest.fixture(scope="session")
def twin():
    from cardiotwin.twin.twin import Twin

    return Twin.load(device="cpu", own_thread=True)
