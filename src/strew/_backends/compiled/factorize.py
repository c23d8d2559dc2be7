"""Callers of the hash table's kernels."""

from __future__ import annotations

import os
import struct
from math import prod
from typing import Any

from ..._base.dtypes import INT64
from ..._base.plans import LookupPlan, UniquePlan
from .abi import LOOKUP, UNIQUE, Machine, type_code

# The hash's key, which keeps anyone from preparing values that collide.
_SECRET = struct.unpack("2q", os.urandom(16))


def unique(inputs: tuple[Any], machine: Machine, plan: UniquePlan) -> tuple[Any, Any, Any]:
    inverse, index = machine.empty(plan.shape, INT64), machine.empty(plan.shape, INT64)
    counts = machine.empty(plan.shape, INT64) if plan.counts else None
    layout = type_code(plan.dtype), plan.outer, plan.length, plan.inner
    size = machine.call(UNIQUE, _SECRET, inputs[0], *layout, inverse, index, counts)
    return inverse, machine.head(index, size), machine.head(counts, size) if plan.counts else None


def lookup(inputs: tuple[Any, Any, Any], machine: Machine, plan: LookupPlan) -> Any:
    values, vocabulary, positions = inputs
    result = machine.empty(plan.shape, INT64)
    arrays = values, prod(plan.shape), vocabulary, vocabulary.shape[0], positions
    machine.call(LOOKUP, _SECRET, type_code(plan.dtype), *arrays, int(plan.default), result)
    return result
