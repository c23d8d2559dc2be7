"""Assemble a finite-element matrix again and again on one mesh, and check it against SciPy.

Solves -div((1 + u^2) grad u) = 20 on the unit square, with u = 0 on its edge. The conductivity
depends on u, so each step has a new matrix with the same pattern, which is found only once.
"""

import numpy as np
import scipy.sparse
import scipy.sparse.linalg

import strew

SOURCE = 20


def square(n):
    """The points [P, 2] and the triangles [T, 3] of an n by n grid."""
    points = np.indices((n + 1, n + 1)).reshape(2, -1).T / n
    corners = (np.arange(n)[:, None] * (n + 1) + np.arange(n)).reshape(-1, 1)
    return points, (corners + np.array([0, n + 1, n + 2, 0, n + 2, 1])).reshape(-1, 3)


def stiffness(points, triangles):
    """Each linear triangle's matrix [T, 3, 3] at a conductivity of 1, and its area."""
    corners = strew.gather(points, triangles)
    edges = np.roll(corners, 1, axis=1) - np.roll(corners, -1, axis=1)  # Opposite each corner.
    areas = np.abs(np.linalg.det(edges[:, :2])) / 2
    return edges @ edges.mT / (4 * areas[:, None, None]), areas


def main():
    points, triangles = square(40)
    local, areas = stiffness(points, triangles)
    count, inside = len(points), ((points > 0) & (points < 1)).all(axis=1)
    load = strew.bincount(triangles.ravel(), count, weights=(SOURCE * areas / 3).repeat(3))

    # One segment for each stored cell of the matrix, in the order in which CSR stores them.
    rows, columns = triangles.repeat(3, axis=1).ravel(), np.tile(triangles, 3).ravel()
    pattern = strew.Segments.from_keys(rows, columns)
    layout = pattern.keys[1], strew.Segments(pattern.keys[0], count).row_splits

    u, change, steps = np.zeros(count), np.inf, 0
    while change > 1e-8:
        conductivity = 1 + strew.gather(u, triangles).mean(axis=1) ** 2
        entries = (conductivity[:, None, None] * local).ravel()
        matrix = scipy.sparse.csr_array((strew.segment_reduce(entries, pattern), *layout))

        # SciPy sorts the entries again at every step.
        want = scipy.sparse.coo_array((entries, (rows, columns))).tocsr()
        np.testing.assert_allclose(abs(matrix - want).max(), 0, atol=1e-12)

        solution = scipy.sparse.linalg.spsolve(matrix[inside][:, inside], load[inside])
        change, u[inside], steps = np.abs(solution - u[inside]).max(), solution, steps + 1

    print(f"{len(entries)} entries into {pattern.num_segments} cells, {steps} times, as in SciPy.")
    print(f"The peak of u is {u.max():.4f}")


if __name__ == "__main__":
    main()
