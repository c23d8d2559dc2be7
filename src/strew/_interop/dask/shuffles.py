"""Refusing to pair arrays that come from different shuffles of a DataFrame's rows.

Dask plans `frame.a.values` and `frame.b.values` apart. After a merge each has its own shuffle,
with its own order of rows. An array keeps no plan, so only the names of its tasks show that.
"""

from __future__ import annotations

from typing import Any

from dask.highlevelgraph import MaterializedLayer

_SHUFFLES = ("diskshuffle-", "taskshuffle-", "p2pshuffle-", "hashjoinp2p-")
# Marks the first stage of a reduction, whose result no longer has the rows of its input.
REDUCED = "-partial"


def require_one_order(op: str, arrays: dict[str, Any]) -> None:
    """Raise unless these Dask arrays, whose rows are to be paired, share their shuffles."""
    if len(arrays) > 1:
        shuffles = sorted(map(_shuffles, arrays.values()), key=len)
        if not all(own <= shuffles[-1] for own in shuffles):
            raise misaligned(op, list(arrays))


def misaligned(op: str, names: list[str]) -> ValueError:
    return ValueError(
        f"{op}: the rows of {' and '.join(names)} may not line up, since they do not come from "
        "the same merge or shuffle. Put them in one Dask DataFrame, and pass its columns."
    )


def _shuffles(x: Any) -> set[str]:
    graph, found = x.__dask_graph__(), set[str]()
    layers = getattr(graph, "layers", None) or {x.name: MaterializedLayer(graph)}
    seen, pending = set(), [x.name]
    while pending:
        if (name := pending.pop()) in seen or f"{REDUCED}-" in name:
            continue
        seen.add(name)
        pending.extend(getattr(graph, "dependencies", {}).get(name, ()))
        if isinstance(layer := layers.get(name), MaterializedLayer):
            steps = {key[0] for key in layer if type(key) is tuple}
            found |= {step for step in steps if str(step).startswith(_SHUFFLES)}
    return found
