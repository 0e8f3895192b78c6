import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans as Oracle
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import adjusted_rand_score

import fewlabel
from fewlabel.kernels.distances import nearest_center
from fewlabel.kernels.reassign import coded_rows, reassign
from samples import blobs, digits, few


def seeded_lloyd(X, y):
    centers = np.array([X[y == label].mean(axis=0) for label in range(y.max() + 1)])
    while True:
        nearest = ((X[:, None] - centers) ** 2).sum(axis=2).argmin(axis=1)
        assigned = np.where(y < 0, nearest, y)
        moved = np.array([X[assigned == label].mean(axis=0) for label in range(len(centers))])
        if np.array_equal(moved, centers):
            return assigned
        centers = moved


@pytest.mark.parametrize("count", [2, 10, 70])
def test_without_seeds_it_matches_scikit_learn_from_the_same_start(count):
    X, _, _ = digits()
    ours = fewlabel.KMeans(init=X[:count], tol=0).fit(X)
    theirs = Oracle(count, init=X[:count], n_init=1, tol=0).fit(X.astype(np.float64))
    assert adjusted_rand_score(ours.labels_, theirs.labels_) == 1
    assert ours.inertia_ == pytest.approx(theirs.inertia_, rel=1e-5)
    np.testing.assert_allclose(
        ours.cluster_centers_[ours.labels_], theirs.cluster_centers_[theirs.labels_], atol=1e-3
    )


@given(st.integers(0, 10_000), st.integers(2, 6), st.integers(1, 9))
def test_with_seeds_it_matches_a_plain_loop(seed, classes, width):
    X, y, _ = blobs(120, width, classes, spread=4, seed=seed)
    np.testing.assert_array_equal(
        fewlabel.KMeans(tol=0).fit(X, y).transduction_, seeded_lloyd(X.astype(float), y)
    )


@pytest.mark.parametrize("state", range(20))
def test_a_start_is_never_poor(state):
    X = np.array([[0.0], [1], [10], [11], [20], [21]])
    assert fewlabel.KMeans(n_clusters=3, random_state=state).fit(X).inertia_ == 1.5


def test_several_centres_follow_a_class_in_two_places():
    X, _, place = blobs(400, 2, np.array([[0, 0], [10, 0], [20, 0], [30, 0]]), spread=1)
    y = np.where(few(place) < 0, -1, place % 2)
    assert (fewlabel.KMeans(centers_per_class=2).fit(X, y).transduction_ == place % 2).all()
    assert (fewlabel.KMeans().fit(X, y).transduction_ == place % 2).mean() < 0.6


def test_an_extra_centre_finds_a_class_without_seeds():
    model = fewlabel.KMeans(n_clusters=3).fit([[50], [51], [0], [1], [10], [11]], [-1, -1, 0, -1, 1, -1])
    assert model.transduction_.tolist() == [-1, -1, 0, 0, 1, 1]
    assert model.label_source_[:2].tolist() == ["unreached"] * 2
    assert model.labels_.tolist() == [0, 0, 1, 1, 2, 2]


def test_cosine_ignores_length():
    X = np.array([[1, 0.1], [100, 0], [0.1, 1], [0, 100]])
    assert fewlabel.KMeans(metric="cosine").fit(X, [0, -1, -1, 1]).transduction_.tolist() == [0, 0, 1, 1]


def test_it_says_when_it_stopped_early():
    X, y, _ = digits()
    with pytest.warns(ConvergenceWarning, match="Raise max_iter"):
        assert not fewlabel.KMeans(max_iter=1).fit(X, y).summary_["converged"]


def test_more_clusters_than_distinct_rows_are_refused():
    with pytest.raises(fewlabel.FewlabelError, match="only 2 distinct rows"):
        fewlabel.KMeans(n_clusters=3).fit([[0], [0], [1], [1]])


@given(st.integers(0, 10_000), st.integers(1, 70), st.integers(1, 40), st.sampled_from([0, 1e3, 1e6]))
def test_bounds_never_hide_the_nearest_centre(seed, width, count, apart):
    random = np.random.default_rng(seed)
    X = (random.normal(size=(200, width)) + apart * random.integers(3, size=(200, 1))).astype(np.float32)
    centers = X[:count] + np.float32(0.5)
    every = cdist(X, centers, "sqeuclidean")
    for nearest, squares in (nearest_center(X, centers), reassign(X, coded_rows(X), centers)):
        np.testing.assert_allclose(every[np.arange(200), nearest], every.min(axis=1), rtol=1e-5)
        np.testing.assert_allclose(squares, every.min(axis=1), rtol=0.02)
