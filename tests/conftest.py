import os

import pytest
from hypothesis import HealthCheck, settings

import strew

from .support import BACKENDS, require, settled_storage

settings.register_profile(
    "strew",
    max_examples=int(os.environ.get("STREW_TEST_EXAMPLES", 100)),
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("strew")


def pytest_configure(config):
    config.addinivalue_line(
        "markers", "caps_memory: caps, fills or measures memory, as a sanitizer's run cannot"
    )
    config.addinivalue_line(
        "markers", "falls_back_on(*names): these backends hand the test's kernels to another"
    )


@pytest.fixture(params=BACKENDS)
def backend(request):
    """Run the test on each backend, in strict mode, and check that it leaves no storage behind."""
    name = request.param
    require(name)
    excused = [n for mark in request.node.iter_markers("falls_back_on") for n in mark.args]
    before = settled_storage()
    with strew.use_backend(name, strict=name not in excused):
        yield name
    assert settled_storage() == before


@pytest.fixture
def threads():
    """Sets the thread count for one test."""
    before = strew.get_num_threads()
    yield strew.set_num_threads
    strew.set_num_threads(before)
