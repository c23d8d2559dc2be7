import pytest

from strew._engine import registry


@pytest.hookimpl(tryfirst=True)
def pytest_generate_tests(metafunc):
    if "gl" in metafunc.fixturenames:
        metafunc.definition.add_marker(pytest.mark.parametrize("backend", ["webgl"], indirect=True))


@pytest.fixture
def gl(backend):
    """The webgl backend, with the `backend` fixture's strict mode and leak check."""
    return registry.resolve(backend).backend


@pytest.fixture
def calls(gl, monkeypatch):
    """`calls(name)` is a list that receives the arguments of each later call to the driver."""

    def watch(name):
        seen, original = [], getattr(gl.driver, name)

        def spy(*arguments):
            seen.append(arguments)
            return original(*arguments)

        monkeypatch.setattr(gl.driver, name, spy)
        return seen

    return watch
