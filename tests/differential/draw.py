"""Random arguments. Hypothesis makes the choices; a seeded NumPy generator fills the arrays."""

from dataclasses import dataclass, field

import numpy as np

from ..support import BFLOAT16, FIXED_WIDTH, INTEGERS, NUMBERS

REDUCTIONS = ("sum", "mean", "prod", "min", "max", "first", "last")
MODES = ("raise", "drop", "wrap", "clip")
# Around the vector widths, and the 512 indices that are decoded together.
COUNTS = (0, 1, 2, 3, 7, 8, 9, 33, 64, 65, 200, 511, 512, 513, 1025, 2500)
PIECES = ((), (), (), (1,), (2,), (3,), (2, 2), (7,), (16,), (20,), (64,), (101,), (0,), (3, 700))


@dataclass
class Call:
    op: str
    arrays: dict
    options: dict = field(default_factory=dict)
    takes_out: bool = False

    def __str__(self):
        arrays = [f"{name}={x.dtype}{list(x.shape)}" for name, x in self.arrays.items()]
        return f"{self.op}({', '.join(arrays)}, **{self.options})"


class Draw:
    def __init__(self, random):
        self.random = random
        self.rng = np.random.default_rng(random.getrandbits(32))

    def pick(self, *choices):
        return choices[self.random.randrange(len(choices))]

    def chance(self, one_in):
        return self.random.randrange(one_in) == one_in - 1

    def dtype(self, choices=FIXED_WIDTH):
        return self.pick(*choices) if self.chance(2) else np.dtype(self.pick("f4", "i4", "f4"))

    def reduction(self, *also):
        """A reduction and a dtype, which now and then do not go together."""
        reduce = self.pick(*REDUCTIONS, *also)
        return reduce, self.dtype(FIXED_WIDTH if reduce in ("first", "last") else NUMBERS)

    def dims(self, depth):
        sizes = (1, 2, 3, 5, 17, 100, 3000)[: {1: 7, 2: 6}.get(depth, 4)]
        return tuple(0 if self.chance(40) else self.pick(*sizes) for _ in range(depth))

    def small_shape(self, most=2):
        rank = self.random.randint(0, most)
        return tuple(0 if self.chance(30) else self.pick(1, 2, 3, 5) for _ in range(rank))

    def count_and_piece(self, cells=1):
        count, piece = self.pick(*COUNTS), self.pick(*PIECES)
        return count, piece if max(count, cells) * np.prod(piece) < 150_000 else ()

    def values(self, shape, dtype):
        rng = self.rng
        if dtype.kind in "fc" or dtype == BFLOAT16:
            parts = rng.normal(size=(2, *shape)) * 10.0 ** rng.integers(-2, 3, (2, *shape))
            if self.chance(3):
                special = rng.choice([np.nan, np.inf, -np.inf, 0.0, -0.0], parts.shape)
                parts = np.where(rng.random(parts.shape) < self.pick(0.02, 0.5), special, parts)
            if dtype.kind != "c":
                return self.layout(np.asarray(parts[0]).astype(dtype))
            values = np.empty(shape, dtype)
            values.real, values.imag = parts
        elif dtype.kind == "b" or self.chance(2):
            values = np.asarray(rng.integers(0, 2 if dtype.kind == "b" else 4, shape)).astype(dtype)
        else:
            noise = rng.integers(0, 256, (*shape, dtype.itemsize), np.uint8)
            values = noise.view(dtype).reshape(shape)
        return self.layout(values)

    def default(self, dtype):
        return self.values((), dtype)[()] if self.chance(2) else None

    def coordinates(self, count, dims, bad=True):
        """[count, len(dims)] in some order and integer dtype, now and then with bad ones."""
        rng = self.rng
        columns = [rng.integers(0, max(size, 1), count) for size in dims]
        indices = np.stack(columns, axis=1) if dims else np.zeros((count, 0), np.int64)
        pattern = self.pick("any", "any", "sorted", "by row", "nearly sorted", "hot")
        if not indices.size:
            return indices
        if pattern == "hot":
            indices[rng.random(count) < 0.9] = indices[0]
        elif pattern != "any":
            indices = indices[np.lexsort(indices.T[:1] if pattern == "by row" else indices.T[::-1])]
        if pattern == "nearly sorted":
            indices[rng.integers(count)] = indices[rng.integers(count)]
        dtype = self.pick(*[t for t in INTEGERS if np.iinfo(t).max >= max(dims)])
        if bad and self.chance(3):
            far = [-1, -2, dims[0], dims[-1], dims[0] + 1, 2**32, 2**32 + 1, -(2**63), 2**63 - 1]
            where = rng.integers(0, indices.size, self.pick(1, 3, indices.size))
            indices.flat[where] = rng.choice(far, len(where))
        return indices.astype(dtype)

    def ids(self, shape, bound, bad=True):
        return self.layout(self.coordinates(int(np.prod(shape)), (bound,), bad).reshape(shape))

    def layout(self, array):
        """The same values, sometimes strided, byte-swapped or read-only."""
        style = self.pick("plain", "plain", "plain", "fortran", "reversed", "swapped", "frozen")
        if style == "fortran" and array.ndim:
            return np.asfortranarray(array)
        if style == "reversed" and array.ndim:
            return array[::-1].copy()[::-1]
        if style == "swapped" and array.dtype != BFLOAT16:
            return array.astype(array.dtype.newbyteorder())
        array.flags.writeable = style != "frozen"
        return array
