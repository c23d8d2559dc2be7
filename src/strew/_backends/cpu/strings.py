"""The callers of csrc/native/string_kernels.cpp."""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from ..._base.dtypes import INT64, Array
from ..._base.limits import require_memory
from ..._base.string_plans import HashPlan, NgramsPlan, SplitPlan
from ..._engine.backend import HELPER_PREFIX, Kernel
from ..compiled.strings import order_strings, take_strings

# uint64_t util::Fingerprint64(const char*, size_t), as GCC and Clang name it on 64-bit systems.
_FINGERPRINT_SYMBOL = "_ZN4util13Fingerprint64EPKcm"


def _split(inputs: tuple[Array, ...], cpu: Any, plan: SplitPlan) -> Any:
    def allocate(tokens: int, text_bytes: int) -> tuple[Array, Array]:
        require_memory(plan.op, plan.result_bytes(tokens, text_bytes))
        return cpu.empty((tokens, 2), INT64), np.empty(tokens, plan.dtype)

    require = functools.partial(require_memory, plan.op, what="the text")
    return cpu.native.string_split(inputs[0], plan.delimiters, plan.skip_empty, require, allocate)


def _ngrams(inputs: tuple[Array, ...], cpu: Any, plan: NgramsPlan) -> Array:
    out = np.empty(plan.shape, plan.dtype)
    cpu.native.string_ngrams(
        *inputs,
        plan.widths,
        plan.pads,
        -1 if plan.short_pad is None else plan.short_pad,
        plan.separator,
        plan.left_pad,
        plan.right_pad,
        functools.partial(require_memory, plan.op, what="the text"),
        out,
    )
    return out


@functools.cache
def _address(fingerprint: Callable[[bytes], int]) -> int | None:
    """Where the C++ function behind pyfarmhash's is, if its build exports that and they agree.

    Calling it through Python, string by string, costs several times the hashing itself.
    """
    import ctypes

    try:
        library = ctypes.CDLL(sys.modules[fingerprint.__module__].__file__)
        function = library[_FINGERPRINT_SYMBOL]
    except (AttributeError, KeyError, OSError):
        return None
    function.argtypes, function.restype = (ctypes.c_char_p, ctypes.c_size_t), ctypes.c_uint64
    # FarmHash has a branch for each of these lengths.
    probes = [bytes(range(length)) for length in (0, 3, 7, 16, 32, 64, 200)]
    if any(function(probe, len(probe)) != fingerprint(probe) for probe in probes):
        return None
    return ctypes.cast(function, ctypes.c_void_p).value


def _to_hash_bucket(inputs: tuple[Array, ...], cpu: Any, plan: HashPlan) -> Array:
    out: Array = cpu.empty(plan.shape, INT64)
    cpu.native.string_to_hash_bucket(inputs[0], _address(plan.fingerprint), plan.buckets, out)
    return out


def _declines_hashing(plan: HashPlan) -> str | None:
    return None if _address(plan.fingerprint) else "this pyfarmhash hides its C++ functions"


KERNELS = {
    HELPER_PREFIX + "OrderStrings": Kernel(order_strings),
    HELPER_PREFIX + "TakeStrings": Kernel(take_strings, reads_encoded=True),
    "StringNgrams": Kernel(_ngrams),
    "StringSplit": Kernel(_split),
    "StringToHashBucket": Kernel(_to_hash_bucket, _declines_hashing),
}
