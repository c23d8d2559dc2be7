"""These tests need a GPU or TRITON_INTERPRET=1, so `make test-cuda` runs them on their own."""

import pytest

import strew

from ...support import require


@pytest.fixture(autouse=True)
def on_cuda():
    require("cuda")
    with strew.use_backend("cuda", strict=True):
        yield


@pytest.fixture
def device():
    """The GPU, or the CPU that stands for it."""
    from strew._backends.cuda.arrays import current_device

    return current_device()


@pytest.fixture
def no_downloads(monkeypatch):
    from strew._backends.cuda import arrays

    monkeypatch.setattr(arrays, "download", lambda x: pytest.fail("An array went to the host."))
