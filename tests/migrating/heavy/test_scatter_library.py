"""`strew.torch_scatter` beside torch_scatter itself, on seeded random calls."""

import importlib
import inspect
import random
import warnings

import pytest
import torch

import strew.torch_scatter as ours

with warnings.catch_warnings():
    # torch_scatter uses torch.jit.script, which torch deprecates.
    warnings.simplefilter("ignore", DeprecationWarning)
    import torch_scatter as theirs

STATISTICS = ("std", "logsumexp", "softmax")
MODULES = ["scatter", "segment_coo", "segment_csr", "utils", "testing", "composite"]
MODULES += [f"composite.{name}" for name in STATISTICS]


def parameters(function):
    return [(p.name, p.default, p.kind) for p in inspect.signature(function).parameters.values()]


def test_the_same_names():
    assert set(ours.__all__) == set(theirs.__all__) - {"torch_scatter", "__version__"}


@pytest.mark.parametrize("path", MODULES)
def test_the_same_signatures_in_the_same_modules(path):
    mine, other = (importlib.import_module(f"{root.__name__}.{path}") for root in (ours, theirs))
    functions = inspect.getmembers(other, inspect.isfunction)
    own = [(name, f) for name, f in functions if f.__module__.startswith(other.__name__)]
    assert own
    for name, function in own:
        assert parameters(getattr(mine, name)) == parameters(function)


def draw_values(name, shape, dtype):
    """Small whole numbers, which tie often and add exactly. No zeros, as factors."""
    if dtype is torch.float64 and name.endswith(STATISTICS):
        return torch.randn(shape, dtype=dtype)
    limit = 3 if "mul" in name else 6
    return (torch.randint(1, limit, shape) * (torch.randint(2, shape) * 2 - 1)).to(dtype)


def draw_call(name, dtype, rng):
    shape = [rng.randint(1, 5) for _ in range(rng.randint(1, 4))]
    dim, size, options = rng.randrange(len(shape)), rng.randint(1, 5), {}
    if name.startswith("scatter"):
        axes = rng.randint(max(dim + 1, min(2, len(shape))), len(shape))
        lined = [n if a == dim or rng.random() < 0.7 else 1 for a, n in enumerate(shape[:axes])]
        where = torch.randint(size, shape[dim : dim + 1] if rng.random() < 0.4 else lined)
        options["dim"] = dim - rng.choice([0, len(shape)])
    else:
        batches = shape[:dim] if "gather" in name or rng.random() < 0.6 else [1] * dim
        limit, count = (size, shape[dim]) if "coo" in name else (shape[dim] + 1, size + 1)
        where = torch.randint(limit, (*batches, count)).sort().values
    result = [*shape[:dim], size, *shape[dim + 1 :]]
    if "gather" in name:
        shape, result = result, shape
    if name == "gather_csr":  # The original leaves what is in no range undefined.
        where[..., 0], where[..., -1] = 0, result[dim]
    takes = inspect.signature(getattr(theirs, name)).parameters
    if "out" in takes and rng.random() < 0.3:
        options["out"] = draw_values(name, result, dtype)
        options["out"] = options["out"].abs() if "std" in name else options["out"]
        if name.endswith("coo"):  # The original starts the first segment from `out[0]`.
            where[..., 0] = 0
    elif "dim_size" in takes and rng.random() < 0.5:
        options["dim_size"] = size
    if "reduce" in takes:
        options["reduce"] = rng.choice(["sum", "add", "mean", "min", "max"])
    if name.endswith("csr") and "mean" in options.get("reduce", name) and dtype is torch.float64:
        where[..., -1] = shape[dim]  # Otherwise the original's backward fails.
    if "unbiased" in takes:
        options["unbiased"] = rng.random() < 0.5
    if "eps" in takes and rng.random() < 0.3:
        options["eps"] = 0.25
    return draw_values(name, shape, dtype), where, options


def run(library, name, src, where, options, differentiate):
    src = src.clone().requires_grad_(differentiate)
    options = {key: x.clone() if key == "out" else x for key, x in options.items()}
    if library is theirs and differentiate and name.startswith("segment"):
        where = where.expand(*src.shape[: where.dim() - 1], -1)  # Its backward cannot broadcast.
    result = getattr(library, name)(src, where, **options)
    values, *positions = result if isinstance(result, tuple) else (result,)
    found = [values.detach(), *positions, *([options["out"]] if "out" in options else [])]
    if differentiate:
        weights = torch.arange(values.numel()).view(values.shape).to(values.dtype)
        found += torch.autograd.grad(values, src, weights)
    return found


def excuse_the_original(name, got, want, src, where, options):
    """Correct `want` where the original departs from its own documentation."""
    has_gradient = src.dtype is torch.float64 and "out" not in options
    if name == "scatter_std" and has_gradient:  # Its gradient is NaN for a single value.
        want[-1] = want[-1].nan_to_num(0)
    elif name == "scatter_logsumexp" and "out" in options:  # It zeroes what no index reaches.
        reached = theirs.scatter_sum(src.abs(), where, options["dim"], torch.zeros_like(got[0])) > 0
        want[:] = [torch.where(reached, x, options["out"]) for x in want]
    elif name.endswith("csr") and "gather" not in name and has_gradient:
        # Its gradient is uninitialized memory outside the ranges.
        places = torch.arange(src.shape[where.dim() - 1])
        inside = (places >= where[..., :1]) & (places < where[..., -1:])
        inside = inside.view(*inside.shape, *(1,) * (src.dim() - where.dim()))
        want[-1] = torch.where(inside, want[-1], 0)
    elif name in ("segment_min_coo", "segment_max_coo") and "out" in options:
        # Where `out` wins, it reports the position from the segment before.
        along = options | {"dim": where.dim() - 1}
        want[:] = run(theirs, "scatter_" + name.split("_")[1], src, where, along, False)


@pytest.mark.parametrize(
    "dtype", [torch.float64, torch.float32, torch.float16, torch.bfloat16, torch.int32, torch.int64]
)
@pytest.mark.parametrize("name", ours.__all__)
def test_random_calls(name, dtype):
    if name.endswith(STATISTICS) and dtype not in (torch.float32, torch.float64):
        pytest.skip("The original rounds at every step in half precision, and refuses integers.")
    rng = random.Random(0)
    torch.manual_seed(0)
    for _ in range(50):
        src, where, options = draw_call(name, dtype, rng)
        differentiate = dtype is torch.float64 and "out" not in options
        got, want = (run(x, name, src, where, options, differentiate) for x in (ours, theirs))
        excuse_the_original(name, got, want, src, where, options)
        torch.testing.assert_close(got, want, msg=f"{{}}\n{src}\n{where}\n{got}\n{want}".format)
