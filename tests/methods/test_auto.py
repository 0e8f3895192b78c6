import numpy as np
import pytest
from scipy import sparse
from sklearn.datasets import load_wine, make_blobs, make_circles, make_moons
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import pairwise_distances
from sklearn.semi_supervised import LabelSpreading

import fewlabel
from fewlabel.methods.auto import members
from fewlabel.methods.auto.study import Seeds
from fewlabel.methods.auto.walks import Walks
from samples import blobs, digits, few


def labels(X, y, edges=None, **settings):
    return fewlabel.AutoLabeller(**settings).fit(X, y, edges).transduction_


def accuracy(prediction, truth, y):
    return (prediction == truth)[y < 0].mean()


def on_a_line(positions, seeds, **settings):
    y = np.array([seeds.get(at, -1) for at in positions])
    return fewlabel.AutoLabeller(**settings).fit(np.array(positions, float)[:, None], y)


def communities(truth, inside, seed=0):
    """Three edges a node, each within its class by that chance and else to anywhere."""
    random, sources = np.random.default_rng(seed), np.arange(len(truth)).repeat(3)
    alike = [random.choice(np.flatnonzero(truth == truth[node])) for node in sources]
    return np.c_[sources, np.where(random.random(len(sources)) < inside, alike, random.permutation(sources))]


def test_it_beats_both_a_graph_method_and_a_linear_one():
    X, _, truth = digits()
    y = few(truth, 2)
    spread = LabelSpreading("knn", n_neighbors=10, alpha=0.99, max_iter=1000).fit(X, y).transduction_
    linear = LogisticRegression(max_iter=1000).fit(X[y >= 0], y[y >= 0]).predict(X)
    assert accuracy(labels(X, y), truth, y) > max(accuracy(peer, truth, y) for peer in (spread, linear))


@pytest.mark.parametrize(
    "shape",
    [
        make_moons(2000, noise=0.08, random_state=0),
        make_circles(2000, noise=0.05, factor=0.5, random_state=0),
    ],
)
def test_it_follows_curved_classes_from_one_seed_each(shape):
    X, truth = shape
    assert (labels(X, few(truth, 1)) == truth).mean() > 0.99


def test_it_finds_the_column_that_matters():
    random, truth = np.random.default_rng(0), np.arange(2000) % 2
    X, y = np.c_[random.normal(4 * truth, 1), random.normal(0, 2.5, (2000, 4))], few(truth, 15)
    assert accuracy(labels(X, y), truth, y) > 0.95


def test_columns_in_very_different_units_all_count():
    X, truth = load_wine(return_X_y=True)
    assert accuracy(labels(X, few(truth)), truth, few(truth)) > 0.9


def test_a_tenth_of_the_seeds_wrong_costs_little():
    X, _, truth = digits()
    y = few(truth, 10)
    slipped, wrong = y.copy(), np.flatnonzero(few(truth, 1) >= 0)
    slipped[wrong] = (y[wrong] + 3) % 10
    assert accuracy(labels(X, slipped), truth, y) > accuracy(labels(X, y), truth, y) - 0.03


def test_known_shares_are_shares_of_rows_and_help():
    X, truth = make_blobs([600, 200], centers=[[0, 0], [1.8, 0]], random_state=0)
    X, truth = np.r_[X, np.tile(X[truth == 0], (2, 1))], np.r_[truth, [0] * 1200]
    y = few(truth, 5)
    told = labels(X, y, class_shares=[9, 1])
    assert told.mean() == pytest.approx(0.1, abs=0.04)
    assert accuracy(told, truth, y) > accuracy(labels(X, y), truth, y) + 0.05


def test_rows_outside_the_sample_are_labelled_and_the_model_agrees(tmp_path):
    X, y, truth = blobs(6000, spread=1.5)
    model = fewlabel.AutoLabeller(sample_size=500).fit(X, y)
    model.save(tmp_path / "model")
    assert model.summary_["learned_on_rows"] < 700
    assert set(model.label_source_) == {"seed", "inferred"}
    assert accuracy(model.transduction_, truth, y) > 0.99
    np.testing.assert_array_equal(fewlabel.load(tmp_path / "model").predict(X), model.transduction_)


@pytest.mark.parametrize("sample_size", [300, 100_000])
def test_neither_order_nor_scale_changes_a_label(sample_size):
    X, y, _ = digits()
    X, order = (X > 8).astype(np.float32), np.random.default_rng(0).permutation(len(y))
    expected = labels(X, y, sample_size=sample_size)
    np.testing.assert_array_equal(labels(X[order], y[order], sample_size=sample_size), expected[order])
    for scale in (1024, 1 / 1024):
        np.testing.assert_array_equal(labels(X * scale, y, sample_size=sample_size), expected)


def test_five_hundred_classes():
    X, truth = make_blobs(4000, 12, centers=500, random_state=0)
    assert (labels(X, few(truth, 1)) == truth).mean() > 0.99


def test_wide_sparse_vectors():
    X, y, truth = digits()
    entries = sparse.coo_array(np.round(X))
    spaced = sparse.csr_array((entries.data, (entries.row, entries.col * 4096)), shape=(len(y), 2**18))
    assert accuracy(labels(spaced, y), truth, y) > 0.9


@pytest.mark.parametrize("crowd", [range(10), range(0, 20, 2), range(10, 20)])
def test_the_majority_does_not_take_all(crowd):
    model = on_a_line([*range(20), *range(22, 42)], dict.fromkeys(crowd, 0) | {41: 1}, n_neighbors=5)
    assert model.transduction_[:20].tolist() == [0] * 20
    assert model.transduction_[21:].tolist() == [1] * 19


def test_a_long_chain_is_cut_in_the_middle():
    assert (
        on_a_line(range(200), {0: 0, 199: 1}, n_neighbors=2).transduction_.tolist() == [0] * 100 + [1] * 100
    )


def test_rows_out_of_reach_fall_back():
    model = on_a_line([0, 1, 2, 100, 101, 102, 200, 201, 202], {0: 0, 100: 1}, n_neighbors=2)
    assert model.transduction_.tolist() == [0] * 3 + [1] * 6
    assert model.label_source_[5:].tolist() == ["inferred"] + ["fallback"] * 3


def test_equal_rows_seeded_differently_are_reported():
    with pytest.warns(UserWarning, match="equal features"):
        model = fewlabel.AutoLabeller().fit(np.ones((3, 2)), [0, 1, -1])
    assert model.transduction_[:2].tolist() == [0, 1]
    assert model.confidence_[2] == pytest.approx(0.5, abs=0.01)


def test_a_far_row_gets_the_nearest_class_with_low_confidence():
    model = on_a_line([0, 1, 10], {0: 0, 10: 1})
    assert model.predict([[1e6]]).tolist() == [1]
    assert model.predict_proba([[1e6]]).max() < 0.6


def test_on_edges_alone_it_beats_propagation():
    truth = np.arange(1500) % 3
    edges, y = communities(truth, 0.7), few(truth, 10)
    plain = fewlabel.LabelPropagation().fit(None, y, edges).transduction_
    assert accuracy(labels(None, y, edges), truth, y) > accuracy(plain, truth, y) + 0.03


@pytest.mark.parametrize(("inside", "gain"), [(0.65, 0.02), (0, -0.03)])
def test_edges_and_features_are_both_used_as_far_as_they_deserve(inside, gain):
    X, truth = make_blobs([500] * 3, centers=1.8 * np.eye(3), random_state=0)
    edges, y = communities(truth, inside), few(truth, 20)
    alone = max(accuracy(one, truth, y) for one in (labels(X, y), labels(None, y, edges)))
    model = fewlabel.AutoLabeller().fit(X, y, edges)
    assert accuracy(model.transduction_, truth, y) > alone + gain
    np.testing.assert_array_equal(model.predict(X), model.transduction_)


def test_a_walks_means_match_a_direct_solve():
    X, _, _ = blobs(300)
    walks = Walks.among(X, np.argsort(pairwise_distances(X), axis=1)[:, 1:20].astype(np.int32), 8)
    starts, columns, values = walks.edges
    W = sparse.csr_array((values, columns, starts)).toarray()
    np.testing.assert_allclose(W, W.T)
    D = np.diag(W.sum(axis=1))
    np.testing.assert_allclose(walks.averaged(X, 0.1), np.linalg.solve(1.1 * D - W, 0.1 * D @ X), atol=0.05)


def test_the_ridge_members_match_scikit_learn():
    X, y, _ = blobs(300)
    X, nodes = X / 10, np.flatnonzero(y >= 0)
    seeds, targets = Seeds(nodes, y[nodes], np.ones(len(nodes))), np.eye(3)[y[nodes]] - 1 / 3
    linear = Ridge(members.LINEAR_RIDGE).fit(X[nodes], targets).predict(X)
    np.testing.assert_allclose(members.linear_scores(X, seeds, 3), linear, atol=1e-4)
    # A large constant in the kernel stands for a free intercept.
    gram = np.exp(-pairwise_distances(X.astype(float), X[nodes])) + 1e4
    curved = KernelRidge(members.KERNEL_RIDGE, kernel="precomputed").fit(gram[nodes], targets).predict(gram)
    np.testing.assert_allclose(members.kernel_scores(X, seeds, 3), curved, atol=2e-3)
