"""The public names and signatures. A line of public_api.txt may be added, but never changed."""

import inspect
from pathlib import Path

import strew


def signature(function):
    plain = [p.replace(annotation=p.empty) for p in inspect.signature(function).parameters.values()]
    return str(inspect.Signature(plain))


def describe(name, item):
    if not isinstance(item, type):
        yield f"{name}{signature(item)}"
        return
    yield f"{name}{signature(item)}" if not issubclass(item, Exception) else name
    for member in sorted(member for member in vars(item) if not member.startswith("_")):
        value = getattr(item, member)
        yield f"{name}.{member}{signature(value) if callable(value) else ''}"


def public_api():
    return [line for name in strew.__all__ for line in describe(name, getattr(strew, name))]


def test_the_public_api_is_as_pinned():
    assert public_api() == (Path(__file__).parent / "public_api.txt").read_text().splitlines()
