"""Requests that cannot be met are refused at once, and those just below the limits work."""

import sys

import numpy as np
import pytest

import strew
from strew._base import limits

from ..support import BACKENDS, require, run_python, unavailable

ABSURD = """
    import sys, numpy as np, strew
    if cap := int(sys.argv[2]):
        import resource
        resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
    strew.set_backend(sys.argv[1])
    calls = [
        ("scatter_nd", [[0, 0, 0]], [1.0], (2**32,) * 3),
        ("scatter_nd", [], [], (0, 2**62, 2**62)),
        ("sparse_to_dense", [0], [1], 2**63),
        ("segment_reduce", [1.0], [2**45]),
        ("sparse_segment_reduce", [1.0], [0], [2**45]),
        ("bincount", [2**45]),
        ("ragged_range", [0], [2**62]),
        ("ragged_range", [0] * 9, [2**61] * 9),
        ("ragged_range", 0.0, 1.0, 1e-300),
        ("one_hot", [0] * (2 if cap else 1000), 10**9),
        ("multi_hot", [], [0] * 1000, 10**9),
        ("sparse_fill_empty_rows", [], [], (2**45, 1), 0),
        ("gather", np.zeros((1, 10**6)), np.zeros(10**6, int)),
        ("ragged_gather", np.zeros(10**6), [0, 10**6], np.zeros(10**6, int)),
        ("ragged_to_dense", np.zeros(10**6), np.full(10**6, 10**6) * (np.arange(10**6) > 0)),
    ]
    for name, *arguments in calls:
        try:
            getattr(strew, name)(*arguments)
        except (MemoryError, ValueError) as error:
            assert str(error).startswith(f"{name}: "), error
        else:
            raise SystemExit(f"{name} was not refused")
    print(strew.one_hot([1], 2))
"""


@pytest.mark.parametrize("name", BACKENDS)
@pytest.mark.parametrize("cap", [0, pytest.param(4 << 30, marks=pytest.mark.caps_memory)])
def test_absurd_sizes_are_refused_by_name_and_the_backend_lives_on(name, cap):
    require(name)
    if cap and sys.platform != "linux":
        pytest.skip("only Linux enforces a cap on address space")
    assert run_python(ABSURD, name, cap, OPENBLAS_NUM_THREADS="1") == "[[0. 1.]]"


@pytest.mark.parametrize(
    ("membership", "files"),
    [
        (
            "0::/pod/job",
            {"pod/memory.max": "1073741824", "pod/job/memory.max": "max", "pod/cpu.max": "50 100"},
        ),
        (
            "4:memory:/gone\n3:cpu,cpuacct:/gone",
            {
                "memory/memory.limit_in_bytes": "1073741824",
                "cpu,cpuacct/cpu.cfs_quota_us": "50",
                "cpu,cpuacct/cpu.cfs_period_us": "100",
            },
        ),
        (
            "4:memory:/\n3:cpuacct,cpu:/",
            {
                "memory/memory.limit_in_bytes": "1073741824",
                "cpu,cpuacct/cpu.cfs_quota_us": "50",
                "cpu,cpuacct/cpu.cfs_period_us": "100",
            },
        ),
    ],
    ids=["cgroup v2", "cgroup v1", "cgroup v1 mounted in another order"],
)
def test_a_containers_limits_are_obeyed(membership, files, tmp_path, monkeypatch):
    files = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in (files | {"proc/self/cgroup": membership}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    read = limits._read
    monkeypatch.setattr(limits, "_read", lambda path: read(f"{tmp_path}{path}"))
    monkeypatch.setattr(limits, "_machine_memory", limits._machine_memory.__wrapped__)
    assert limits.usable_cores() == 1
    with pytest.raises(MemoryError, match=r"one_hot: the result needs 3.7 GiB .* may use 1.0 GiB"):
        strew.one_hot([0], 10**9)


@pytest.mark.caps_memory
def test_more_than_2_to_the_31_elements_on_cpu():
    require("cpu")
    if limits.memory_limit() < 8 << 30:
        unavailable("needs 8 GiB of memory")
    size = 2**31 + 9
    where = np.array([3, 2**31 - 1, 2**31, size - 1])
    with strew.use_backend("cpu", strict=True):
        dense = strew.sparse_to_dense(where, np.uint8([1, 2, 3, 4]), (size,), 7)
        assert strew.gather(dense, [*where, size - 2]).tolist() == [1, 2, 3, 4, 7]
        assert strew.dense_to_sparse(dense, 7).indices.ravel().tolist() == where.tolist()
        assert strew.bincount(dense, 8).tolist() == [0, 1, 1, 1, 1, 0, 0, size - 4]


def test_keys_made_to_collide_do_not():
    """If these collided, each call would take hours, and the run's time limit would end it."""
    code = """
        import numpy as np, strew
        n = np.arange(1, 10**6, dtype=np.uint64)
        # Alike in their low bits, in their high bits, and after the hash's first multiplication.
        undo = np.uint64(pow(0x9E3779B97F4A7C15, -1, 2**64))
        for keys in n << np.uint64(44), n, n * undo, ((n << np.uint64(32)) | n) * undo:
            assert len(strew.unique(keys)[0]) == len(n)
            assert len(strew.unique(np.stack([keys, keys], 1), axis=0)[0]) == len(n)
            assert strew.lookup(keys, keys)[-1] == len(n) - 1
        from strew._backends.compiled import factorize
        print(factorize._SECRET)
    """
    other = run_python("from strew._backends.compiled.factorize import _SECRET; print(_SECRET)")
    assert run_python(code) != other
