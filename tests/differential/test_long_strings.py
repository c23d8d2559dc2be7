"""StringDType gives the strings that objects do. NumPy's own indexing of it often has not."""

import copy
import random

import numpy as np
import pytest

import strew

from ..support import FIXED_WIDTH
from . import calls
from .draw import Draw
from .test_backends_agree import attempt

MOVES = """
    scatter_nd sparse_to_dense scatter_update scatter_along_axis one_hot sparse_fill_empty_rows
    reshape gather gather_nd segment_reduce sparse_segment_reduce sparse_coalesce dense_to_sparse
    unique lookup ragged_to_dense ragged_gather segment_scan order_statistics segment_argsort
    segment_top_k from_segment_ids
""".split()  # noqa: SIM905
# NumPy stores a string in one of three ways, which change at 16 and at 256 bytes.
WORDS = [(f"{n}é" * 300)[:length] for n in range(9) for length in (0, 3, 14, 40, 300)]


class DrawText(Draw):
    """Draws strings wherever an op takes any dtype."""

    def __init__(self, seed, kind):
        super().__init__(random.Random(seed))
        self.kind = kind

    def dtype(self, choices=FIXED_WIDTH):
        return np.dtype(self.kind) if choices is FIXED_WIDTH else super().dtype(choices)

    def reduction(self, *also):
        return self.pick("first", "last"), self.dtype()

    def count_and_piece(self, cells=1):
        return self.pick(0, 1, 2, 9, 65), self.pick((), (), (1,), (2,), (3, 1))

    def dims(self, depth):
        return tuple(self.pick(1, 2, 5, 300 if depth == 1 else 3) for _ in range(depth))

    def values(self, shape, dtype):
        if dtype.kind not in "OT":
            return super().values(shape, dtype)
        chosen = np.array(WORDS, object)[self.rng.integers(len(WORDS), size=shape), ...]
        return self.layout(chosen.astype(self.kind))

    def layout(self, array):
        if not array.ndim:
            return array
        return self.pick(array, np.asfortranarray(array), array[::-1].copy()[::-1])


def draw_call(op, seed, kind):
    call = getattr(calls, op)(DrawText(seed, kind))
    if op == "segment_reduce":
        call.options |= {"default_value": WORDS[-1], "ddof": 0}
    elif op == "segment_scan":
        call.options |= {"reduce": "last", "default_value": WORDS[-1]}
    elif op == "order_statistics":
        call.options |= {"reduce": "most_frequent", "q": None, "default_value": WORDS[-1]}
    return call


def as_lists(result):
    if isinstance(result, str):
        return result.split(":")[0]
    return [(x.shape, x.tolist()) for x in (result if isinstance(result, tuple) else [result])]


@pytest.mark.parametrize("op", MOVES)
@pytest.mark.parametrize("name", ["reference", "cpu"])
def test_ops_move_long_strings_as_they_move_objects(op, name):
    results = 0
    for seed in range(60):
        text, objects = (draw_call(op, seed, kind) for kind in "TO")
        expected = attempt(objects, "reference")
        got = attempt(text, name, resident=seed % 3 == 0, strict=False)
        assert as_lists(got) == as_lists(expected), f"{seed}: {text}"
        results += not isinstance(got, str)
    assert results > 20


def test_keys_are_the_long_strings_given():
    keys = np.array(WORDS * 2, "T")[::-1]
    for columns in [keys], [keys, np.arange(len(keys)) % 1], [keys.tolist()]:
        groups = strew.Segments.from_keys(*columns)
        assert groups.keys[0].tolist() == sorted(set(WORDS))
        assert copy.deepcopy(groups).keys[0].tolist() == sorted(set(WORDS))


def test_an_error_shows_the_long_string_at_fault():
    words = np.array(["", "é" * 40 + "\0"], "T")
    with pytest.raises(ValueError, match="é" * 40):
        strew.scatter_update(np.array(["a", "b"]), [0, 1], words)


def test_what_holds_long_strings_can_be_deep_copied():
    words = np.array(WORDS, "T")
    assert copy.deepcopy(strew.tensor(words)).numpy().tolist() == WORDS
    assert copy.deepcopy(strew.Vocabulary(words)).values.tolist() == WORDS
    sparse = strew.string_split(" ".join(WORDS).split("3é", 1))
    filled = strew.sparse_fill_empty_rows(*sparse, "")
    for held in sparse, filled, strew.Ragged(words, np.array([0, len(WORDS)])):
        copied = copy.deepcopy(held)
        assert type(copied) is type(held)
        assert copied.values is not held.values
        assert copied.values.tolist() == held.values.tolist()
