"""A matrix product in which each row has the same bits whatever block it is in, as BLAS's does not."""

import numpy as np

from fewlabel.core.arrays import Array
from fewlabel.kernels.compiler import kernel
from fewlabel.kernels.distances import fill_panels, new_panels
from fewlabel.kernels.simd import WIDE, load, multiply_add, repeat, store


@kernel
def project(vectors: Array, center: Array, axes: Array) -> Array:
    """(n, width) vectors, less the centre, times each of the (m, width) axes → (n, m)."""
    (count, width), last = vectors.shape, len(vectors) - 1
    panels = new_panels(len(axes), width)
    fill_panels(panels, axes)
    out, four = np.empty((count + 3, len(panels) * WIDE), np.float32), np.empty((4, width), np.float32)
    for row in range(0, count, 4):
        for member in range(4):
            for column in range(width):
                four[member, column] = vectors[min(row + member, last), column] - center[column]
        for panel in range(len(panels)):
            a = b = c = d = repeat(0, WIDE)
            for column in range(width):
                factors = load(panels, (panel * width + column) * WIDE, WIDE)
                a = multiply_add(repeat(four[0, column], WIDE), factors, a)
                b = multiply_add(repeat(four[1, column], WIDE), factors, b)
                c = multiply_add(repeat(four[2, column], WIDE), factors, c)
                d = multiply_add(repeat(four[3, column], WIDE), factors, d)
            sums = a, b, c, d
            for member in range(4):
                store(out, (row + member) * out.shape[1] + panel * WIDE, sums[member])
    return out[:count, : len(axes)].copy()
