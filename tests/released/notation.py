"""How kernels.json writes calls and values."""

import ast

import numpy as np

import strew


def evaluate(text):
    """Run a call as the file spells it. `f4([1])` is a float32 array, and so on."""
    names = {name: getattr(strew, name) for name in strew.__all__}
    for code in "i1", "i4", "i8", "u1", "f2", "f4", "f8", "c8":
        names[code] = lambda values, code=code: np.array(values, code)
    return eval(text, names | {"np": np})


def show(value):
    """A value as text. An array is its dtype, its shape and its flat values."""
    if isinstance(value, np.ndarray):
        return f"{show(value.dtype)} {value.shape} {value.ravel().tolist()}"
    if isinstance(value, np.dtype):
        return "T" if value.kind == "T" else value.str[1:]
    if callable(value):
        return f"function that maps b'a' to {value(b'a')}"
    return repr(value)


def read(text):
    """The inverse of `show`, for what a kernel returns."""
    if " " not in text:
        return ast.literal_eval(text)
    dtype, rest = text.split(" ", 1)
    shape, values = rest.split(") ", 1)
    values = eval(values, {"nan": np.nan, "inf": np.inf})
    return np.array(values, dtype).reshape(ast.literal_eval(shape + ")"))
