"""Turn the import graph of the installed standard library from sparse into dense arrays."""

import ast
import sysconfig
from pathlib import Path

import numpy as np

import strew

SKIPPED = {"site-packages", "dist-packages", "test", "tests", "idle_test", "__pycache__"}


def imports(path):
    """The absolute imports at the top level of a module."""
    for node in ast.parse(path.read_bytes()).body:
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.level == 0:
            yield node.module


def read_graph():
    """Module names, and one (importer, imported) pair for each import."""
    root = Path(sysconfig.get_paths()["stdlib"])
    files = {}
    for top in sorted(root.iterdir()):
        for path in [] if top.name in SKIPPED else sorted(top.rglob("*.py")) or [top]:
            parts = path.relative_to(root).with_suffix("").parts
            if path.suffix == ".py" and not SKIPPED.intersection(parts):
                files[".".join(parts).removesuffix(".__init__")] = path
    number = {name: n for n, name in enumerate(files)}
    edges = [
        (number[name], number[imported])
        for name, path in files.items()
        for imported in imports(path)
        if imported in number
    ]
    return np.array(list(files)), np.array(edges)


def top(names, scores):
    return ", ".join(f"{names[n]} ({scores[n]})" for n in np.argsort(-scores, kind="stable")[:5])


def main():
    modules, edges = read_graph()
    n = len(modules)
    packages, package_of = np.unique([name.split(".")[0] for name in modules], return_inverse=True)
    print(f"{n} modules in {len(packages)} packages, with {len(edges)} imports")
    print(f"Backend: {strew.get_backend()}, {strew.get_num_threads()} threads\n")

    with strew.profile() as profile:
        ones = np.ones(len(edges), np.int32)
        filled = strew.sparse_fill_empty_rows(edges, ones, (n, n), 0)
        adjacency = strew.sparse_to_dense(filled.indices, filled.values, (n, n), reduce="max")
        mentions = strew.scatter_nd(edges[:, 1], 1, (n,))
        membership = strew.one_hot(package_of, len(packages), dtype="int32")

    print(f"Filled {filled.empty_row_indicator.sum()} rows of modules that import no other")
    print(f"Dense adjacency: {adjacency.shape}, {adjacency.sum()} cells set")
    print("Import the most modules:", top(modules, adjacency.sum(axis=1)))
    print("Most often imported:    ", top(modules, mentions))
    print("Largest packages:       ", top(packages, membership.sum(axis=0)))
    print(f"\n{profile}")


if __name__ == "__main__":
    main()
