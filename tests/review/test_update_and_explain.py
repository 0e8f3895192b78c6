from functools import cache

import numpy as np
import pytest
from scipy import sparse
from sklearn.neighbors import NearestNeighbors, kneighbors_graph

import fewlabel
from fewlabel.core.arrays import join
from fewlabel.kernels.hits import hit_nodes, hit_squares
from fewlabel.methods.graph import propagation
from samples import blobs, few

GRAPH_METHODS = ["auto", "propagation", "poisson", "spreading", "mst"]
LINE, ENDS = [[0], [1], [2], [10], [11], [12]], ["a", None, None, None, None, "b"]


@cache
def large():
    """Enough rows for an approximate search, which an update keeps."""
    X, _, truth = blobs(13_000, 8, 4, spread=3.5)
    return X, few(truth, 40), truth


@pytest.mark.parametrize("method", GRAPH_METHODS[1:])
def test_a_small_update_equals_a_whole_fit(method):
    X, y, truth = blobs(400, spread=4)
    y[350:360] = truth[350:360]
    model = fewlabel.create(method).fit(X[:300], y[:300])
    before, whole = model.transduction_, fewlabel.create(method).fit(X, y)
    model.update(X[300:], y[300:])
    np.testing.assert_array_equal(model.transduction_, whole.transduction_[300:])
    np.testing.assert_array_equal(model.predict(X), whole.transduction_)
    assert model.summary_["new_rows"] == 100
    assert model.summary_["changed_labels"] == (before != whole.transduction_[:300]).sum()


@pytest.mark.parametrize(("method", "settings"), [("auto", {"sample_size": 6000}), ("propagation", {})])
def test_updates_in_a_row_follow_a_whole_fit_without_another_search(method, settings, monkeypatch, tmp_path):
    monkeypatch.setattr(propagation, "ROUGH_NODES", 0)
    X, y, truth = large()
    y, model = y.copy(), fewlabel.create(method, **settings).fit(X[:12_000], y[:12_000])
    for end in range(12_250, 13_001, 250):
        model.save(tmp_path / "model")
        y[end - 2 : end] = truth[end - 2 : end]
        model = fewlabel.load(tmp_path / "model").update(X[:end], y[:end])
    assert model.summary_["added_since_search"] == 1000
    assert "learn" not in model.summary_["seconds"]
    assert (model.transduction_ == fewlabel.create(method, **settings).fit(X, y).transduction_).mean() > 0.985
    assert (model.label_source_[y >= 0] == "seed").all()


def test_old_and_new_rows_find_each_other():
    X, y, _ = large()
    model = fewlabel.LabelPropagation().fit(X[:11_000], y[:11_000]).update(X[11_000:])
    graph = model.labeller_.graph_model().neighbors
    vectors, hits = join(block.shelf.vectors for block in graph.index.blocks), join(graph.memory.hits)
    squares = np.square(vectors[:, None] - vectors[hit_nodes(hits)]).sum(axis=2)
    np.testing.assert_allclose(hit_squares(hits), squares, rtol=1e-4)
    farthest = NearestNeighbors(n_neighbors=10).fit(vectors).kneighbors()[0][:, -1:]
    assert (np.sqrt(squares) <= farthest * 1.0001).mean() > 0.96
    assert (np.diff(hits) > 0).all()


def test_a_seed_moves_its_neighbours_and_many_surprises_make_auto_learn_again():
    X, y, _ = large()
    model, y = fewlabel.AutoLabeller(sample_size=6000).fit(X, y), y.copy()
    doubtful = np.argsort(model.confidence_)[:30]
    y[doubtful] = np.argsort(model.predict_proba(X[doubtful]))[:, -2]
    around = np.argsort(np.linalg.norm(X - X[doubtful[0]], axis=1))[1:6]
    before = model.predict_proba(X[around])[:, y[doubtful[0]]]
    assert "learn" not in model.update(X[doubtful[:1]], y[doubtful[:1]]).summary_["seconds"]
    assert (model.predict_proba(X[around])[:, y[doubtful[0]]] > before).all()
    assert "learn" in model.update(X, y).summary_["seconds"]


def test_auto_learns_again_from_any_new_seed_if_the_table_fits_its_sample():
    X, y, truth = blobs(400, spread=4)
    model = fewlabel.AutoLabeller().fit(X, y)
    assert "learn" not in model.update(X, y).summary_["seconds"]
    assert "learn" in model.update(X[-1:], truth[-1:]).summary_["seconds"]


@pytest.mark.parametrize("method", GRAPH_METHODS)
def test_classes_come_with_a_seed_and_go_with_their_last(method):
    model = fewlabel.create(method, n_neighbors=2).fit(LINE, ENDS)
    model.update([[20], [21], [22], [np.nan]], [None, "Z", None, None])
    assert model.transduction_.tolist() == ["Z", "Z", "Z", None]
    assert model.update([[12]], ["c"]).classes_.tolist() == ["Z", "a", "c"]
    assert model.summary_["changed_labels"] == 3
    assert model.predict(LINE).tolist() == list("aaaccc")
    with pytest.raises(fewlabel.FewlabelError, match="only one class"):
        model.update([[12], [21]], ["a", "a"])
    assert model.classes_.tolist() == ["Z", "a", "c"]


@pytest.mark.filterwarnings("ignore:.*equal features")
@pytest.mark.parametrize("method", GRAPH_METHODS)
@pytest.mark.parametrize("form", [np.array, lambda X: sparse.csr_array(np.pad(X, [(0, 0), (0, 2000)]))])
def test_the_same_table_again_changes_nothing(method, form):
    X, y = form([*LINE, [0], [0], [2], [12]]), [*ENDS, "a", "b", None, None]
    model = fewlabel.create(method, n_neighbors=2).fit(X, y)
    before, summary = model.transduction_, model.update(X, y).summary_
    assert (summary["new_rows"], summary["changed_labels"], summary["seeds"]) == (0, 0, {"a": 2, "b": 2})
    np.testing.assert_array_equal(model.transduction_, before)
    assert model.update(form([[11.5]])).transduction_.tolist() == ["b"]


def test_a_model_without_a_graph_says_so():
    for model in fewlabel.KMeans().fit(LINE, ENDS), fewlabel.LabelPropagation().fit(LINE, ENDS, [[0, 1]]):
        with pytest.raises(fewlabel.FewlabelError, match="keeps no neighbour graph"):
            model.update(LINE)


def test_the_seeds_shares_are_those_of_a_direct_solve():
    X, y, _ = blobs(200, spread=5)
    arcs = kneighbors_graph(X, 10).toarray()
    weights, seeds, free = arcs + arcs.T, np.flatnonzero(y >= 0), np.flatnonzero(y < 0)
    laplacian = np.diag(weights.sum(axis=1)) - weights
    shares = np.linalg.solve(laplacian[np.ix_(free, free)], weights[np.ix_(free, seeds)])
    model = fewlabel.LabelPropagation(weights="constant").fit(X, y)
    found = model.explain(X, free[:20])
    for row, expected in zip(free[:20], shares, strict=False):
        lines = dict(list(found[found.id == row].groupby("role")))
        assert lines["row"].label.item() == model.transduction_[row]
        assert lines["row"].confidence.item() == pytest.approx(model.confidence_[row], abs=1e-5)
        assert lines["seed"].share.tolist() == pytest.approx(np.sort(expected)[:-6:-1], abs=2e-3)
        assert lines["seed"].share.tolist() == pytest.approx(
            expected[seeds.searchsorted(lines["seed"].other.tolist())], abs=2e-3
        )
        assert sorted(lines["neighbour"].other) == np.flatnonzero(arcs[row]).tolist()


@pytest.mark.parametrize("method", GRAPH_METHODS)
def test_a_seed_a_new_row_and_an_unknown_one_are_explained(method):
    X, y, truth = blobs(200, 2, np.array([[0, 0], [50, 0]]), spread=1)
    model, seed = fewlabel.create(method).fit(X[:-1], y[:-1]), np.flatnonzero(y >= 0)[0]
    found = model.explain(X, [seed, 199])
    seeds = found[found.role == "seed"]
    assert seeds[seeds.id == seed][["other", "share"]].to_numpy().tolist() == [[seed, 1]]
    assert sorted(seeds[seeds.id == 199].other) == np.flatnonzero(y == truth[199]).tolist()
    assert set(found[found.id == 199].label) == {truth[199]}
    with pytest.raises(fewlabel.FewlabelError, match='"200"'):
        model.explain(X, [200])
