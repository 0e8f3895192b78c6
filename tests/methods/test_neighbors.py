import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.neighbors import NearestNeighbors

import fewlabel
from samples import blobs


def true_distances(X, k, metric="euclidean"):
    return NearestNeighbors(n_neighbors=k, metric=metric).fit(X.astype(np.float64)).kneighbors()[0]


@given(st.integers(0, 10_000), st.integers(2, 700), st.integers(1, 40), st.integers(1, 12), st.booleans())
def test_small_inputs_are_searched_exactly(seed, rows, width, k, with_ties):
    random = np.random.default_rng(seed)
    X = random.integers(3, size=(rows, width)) if with_ties else random.normal(size=(rows, width))
    indices, distances = fewlabel.nearest_neighbors(X, k)
    every = cdist(X, X) + np.diag(np.full(rows, np.inf))
    np.testing.assert_allclose(distances, np.sort(every)[:, : min(k, rows - 1)], atol=1e-5)
    np.testing.assert_allclose(distances, np.take_along_axis(every, indices, axis=1), atol=1e-5)
    assert all(len(set(row)) == len(row) for row in indices.tolist())


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("recall", [0.8, 0.95, 1])
def test_the_recall_target_is_met_and_measured(metric, recall):
    X, y, _ = blobs(14_000, 12, 5)
    _, distances = fewlabel.nearest_neighbors(X, 10, recall, metric)
    found = (distances <= true_distances(X, 10, metric)[:, -1:] * (1 + 1e-4)).mean()
    assert found >= recall
    assert recall == 1 or found < 1
    measured = fewlabel.LabelPropagation(recall=recall, metric=metric).fit(X, y).summary_["recall"]
    assert measured == pytest.approx(found, abs=0.02)


def test_wide_vectors_meet_the_target_too():
    random = np.random.default_rng(0)
    X = (
        random.normal(size=(12_000, 20)) @ random.normal(size=(20, 400)) + random.normal(size=(12_000, 400))
    ).astype("f4")
    indices, distances = fewlabel.nearest_neighbors(X, 10, 0.95)
    assert (distances <= true_distances(X, 10)[:, -1:] * (1 + 1e-4)).mean() >= 0.95
    np.testing.assert_allclose(
        distances[:50], np.linalg.norm(X[:50, None] - X[indices[:50]], axis=2), rtol=1e-5
    )


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_sparse_vectors_are_searched_exactly(metric):
    X = sparse.random_array((400, 5000), density=0.01, format="csr", rng=0)
    np.testing.assert_allclose(
        fewlabel.nearest_neighbors(X, 5, metric=metric)[1], true_distances(X, 5, metric), atol=1e-5
    )


@given(st.integers(0, 10_000), st.integers(2, 300), st.sampled_from([0, 1e4]))
def test_common_sparse_columns_and_large_values_lose_no_neighbour(seed, rows, offset):
    random = np.random.default_rng(seed)
    X = np.zeros((rows, 1100), np.float32)
    np.add.at(X, (np.arange(rows).repeat(12), random.zipf(1.3, 12 * rows) % 1100), 1)
    X[:, 7] += offset
    every = cdist(X, X) + np.diag(np.full(rows, np.inf))
    distances = fewlabel.nearest_neighbors(sparse.csr_array(X), 5)[1]
    np.testing.assert_allclose(distances, np.sort(every)[:, : min(5, rows - 1)], rtol=1e-6)


def test_distances_are_right_far_from_the_origin():
    near = np.array([0, 1, 10, 11.0])
    indices, distances = fewlabel.nearest_neighbors(np.r_[near, near + 1e7][:, None], 1)
    assert indices.ravel().tolist() == [1, 0, 3, 2, 5, 4, 7, 6]
    assert (distances == 1).all()


def test_row_order_changes_no_neighbour():
    X, _, _ = blobs(12_000, 10)
    order = np.random.default_rng(0).permutation(len(X))
    np.testing.assert_array_equal(
        order[fewlabel.nearest_neighbors(X[order])[0]], fewlabel.nearest_neighbors(X)[0][order]
    )


def test_a_bad_vector_has_and_is_no_neighbour():
    indices, distances = fewlabel.nearest_neighbors([[0], [np.nan], [3], [4]], 1)
    assert indices.ravel().tolist() == [2, -1, 3, 2]
    assert distances.ravel().tolist() == [3, np.inf, 1, 1]
