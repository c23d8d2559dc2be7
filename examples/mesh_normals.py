"""Compute a mesh's vertex normals, then pool its vertices into voxels.

Reads a mesh file (OBJ, PLY and others) with trimesh, or else makes a torus.
"""

import argparse
from pathlib import Path

import numpy as np

import strew


def read_mesh(path):
    """Vertices [V, 3] and triangles [F, 3]."""
    import trimesh

    mesh = trimesh.load_mesh(path, process=False, maintain_order=True)
    if not len(mesh.faces):
        raise ValueError("there are no faces")
    return np.asarray(mesh.vertices), np.asarray(mesh.faces)


def make_torus(steps=96):
    u, v = np.indices((steps, steps)).reshape(2, -1)
    around, across = 2 * np.pi * u / steps, 2 * np.pi * v / steps
    radius = 3 + np.cos(across)
    vertices = np.stack([radius * np.cos(around), radius * np.sin(around), np.sin(across)], 1)
    a, b, c, d = (
        (u + du) % steps * steps + (v + dv) % steps for du, dv in [(0, 0), (1, 0), (1, 1), (0, 1)]
    )
    return vertices, np.concatenate([np.stack([a, b, c], 1), np.stack([a, c, d], 1)])


def unit(vectors):
    lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
    return vectors / np.where(lengths > 0, lengths, 1)


def vertex_normals(vertices, faces):
    """Each face counts by its area. A vertex in no face gets zeros."""
    a, b, c = strew.gather(vertices, faces.T)
    face_of_corner = np.arange(faces.size) // 3
    sums = strew.sparse_segment_reduce(
        np.cross(b - a, c - a), face_of_corner, faces.ravel(), len(vertices)
    )
    return unit(sums)


def pool(vertices, normals, resolution):
    """Each occupied voxel's cell, mean position, mean direction and number of vertices."""
    size = np.ptp(vertices, axis=0).max() / resolution or 1
    cells = np.minimum((vertices - vertices.min(axis=0)) // size, resolution - 1).astype(np.int64)
    cells, voxel_of, counts = strew.unique(cells, axis=0, return_counts=True)
    voxels = strew.Segments(voxel_of, len(cells))
    centres = strew.segment_reduce(vertices, voxels, reduce="mean")
    return cells, centres, unit(strew.segment_reduce(normals, voxels)), counts


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", nargs="?", type=Path)
    parser.add_argument("--resolution", type=int, default=32, help="voxels along the longest side")
    parser.add_argument("--save", type=Path, help="write the results to this .npz file")
    options = parser.parse_args()
    if options.resolution < 1:
        parser.error("--resolution must be at least 1")
    try:
        vertices, faces = read_mesh(options.file) if options.file else make_torus()
    except (IndexError, NotImplementedError, OSError, ValueError) as error:
        raise SystemExit(f"{options.file}: {error}") from None

    normals = vertex_normals(vertices, faces)
    cells, centres, directions, counts = pool(vertices, normals, options.resolution)
    unused = (strew.bincount(faces.ravel(), len(vertices)) == 0).sum()
    print(f"{len(vertices)} vertices ({unused} in no face), {len(faces)} triangles")
    print(f"{len(cells)} occupied voxels. The fullest:")
    for n in np.argsort(-counts, kind="stable")[:3]:
        print(f"  {counts[n]} vertices at {centres[n].round(3)}, facing {directions[n].round(3)}")
    if options.save:
        np.savez(options.save, normals=normals, cells=cells, centres=centres, directions=directions)


if __name__ == "__main__":
    main()
