"""k-means on one node, for samples and for cutting space into cells."""

import numpy as np
from scipy import sparse

from fewlabel.core.arrays import Array, Vectors
from fewlabel.kernels.distances import cluster_sums, nearest_center, squared_distances


def dense(vectors: Vectors) -> Array:
    return vectors.toarray() if sparse.issparse(vectors) else vectors


def means(sums: Array, counts: Array, centers: Array) -> Array:
    """The clusters' means. An empty cluster keeps its centre."""
    return np.divide(sums, counts[:, None], out=centers.astype(np.float64), where=counts[:, None] > 0)


def lloyd(vectors: Vectors, centers: Array, iterations: int) -> Array:
    """The centres after at most that many of Lloyd's iterations."""
    for _ in range(iterations):
        cluster, _ = nearest_center(vectors, centers)
        sums = cluster_sums(vectors, cluster, len(centers))
        before, centers = centers, means(sums, np.bincount(cluster, minlength=len(centers)), centers)
        if np.array_equal(before, centers):
            break
    return centers.astype(np.float32)


def spread_centers(vectors: Vectors, given: Array, count: int, random: np.random.Generator) -> Array:
    """Greedy k-means++ (Arthur and Vassilvitskii 2007): `given`, and `count` of the vectors."""
    rows, tries = vectors.shape[0], 2 + int(np.log(count + len(given)))
    chosen = [] if len(given) else [random.integers(rows)]
    least = nearest_center(vectors, given if len(given) else dense(vectors[chosen]))[1].astype(np.float64)
    while len(chosen) < count:
        odds = np.cumsum(least)
        candidates = np.minimum(np.searchsorted(odds, random.random(tries) * odds[-1], "right"), rows - 1)
        outcomes = np.minimum(squared_distances(vectors, dense(vectors[candidates])).T, least)
        best = outcomes.sum(axis=1).argmin()
        chosen.append(candidates[best])
        least = outcomes[best]
    return np.vstack([given, dense(vectors[np.array(chosen, np.int64)])])
