import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score

import fewlabel
from fewlabel.methods.auto import sampled
from samples import blobs, digits, few

CORNERS = np.array([[0, 0], [50, 0], [0, 50], [50, 50]])


def accuracy(X, y, truth):
    return (fewlabel.AutoLabeller().fit(X, y).transduction_ == truth)[y < 0].mean()


def test_without_seeds_each_cluster_gives_a_row_near_its_middle():
    X, _, truth = blobs(400, 2, CORNERS, spread=1)
    found = fewlabel.suggest(X, n_rows=4)
    assert sorted(truth[found.row]) == [0, 1, 2, 3]
    assert np.linalg.norm(X[found.row] - CORNERS[truth[found.row]], axis=1).max() < 1.2
    assert found.guess.isna().all()


@pytest.mark.parametrize("seeded", [1, 3])
def test_regions_that_no_seed_reaches_come_first(seeded):
    X, y, truth = blobs(400, 2, CORNERS, spread=1)
    found = fewlabel.suggest(X, np.where(y < seeded, y, -1), 4 - seeded)
    assert sorted(truth[found.row]) == list(range(seeded, 4))
    assert set(found.reason) == {"no seed reaches this region"}


def test_doubt_draws_suggestions_to_the_border():
    X = np.random.default_rng(0).uniform(-1, 1, (1500, 2))
    y = np.where(np.arange(1500) < 80, X[:, 0] > 0, -1)
    found = fewlabel.suggest(X, y, 8)
    assert np.abs(X[found.row, 0]).mean() < 0.25
    assert found.reason.str.contains("in doubt between").any()


def test_thirty_suggested_labels_beat_fifty_at_random():
    (X, _, truth), y = digits(), np.full(1797, -1)
    for _ in range(3):
        rows = fewlabel.suggest(X, y, 10).row
        y[rows] = truth[rows]
    draws = (np.random.default_rng(draw).permutation(1797) < 50 for draw in range(3))
    assert accuracy(X, y, truth) > np.mean([accuracy(X, np.where(own, truth, -1), truth) for own in draws])


@settings(max_examples=15)
@given(st.integers(0, 1000), st.integers(4, 30), st.integers(0, 3))
def test_no_seed_and_no_near_copy_is_asked_for(seed, places, seeds):
    random = np.random.default_rng(seed)
    place = random.permutation(np.arange(places).repeat(5))
    X = np.c_[place, place**2 % 7] + random.normal(0, 1e-5, (len(place), 2)) * random.integers(2)
    y = np.where(np.arange(len(place)) < seeds, place, -1)
    with pytest.warns(UserWarning, match="Found only"):
        found = fewlabel.suggest(X, y, 100)
    assert sorted(place[found.row]) == sorted(set(place) - set(y))


def test_the_order_of_the_rows_changes_nothing():
    (X, y, _), order = blobs(500, spread=4), np.random.default_rng(0).permutation(500)
    assert (
        order[fewlabel.suggest(X[order], y[order], 9).row].tolist() == fewlabel.suggest(X, y, 9).row.tolist()
    )


def test_a_seed_beyond_the_studied_ones_is_not_asked_for_but_is_audited(monkeypatch):
    monkeypatch.setattr(sampled, "MOST_SEEDS", 30)
    X, _, truth = blobs(400, 2, CORNERS, spread=4)
    y = np.where(np.arange(400) < 390, truth, -1)
    y[:4] = (y[:4] + 1) % 4
    assert fewlabel.suggest(X, y, 5).row.min() >= 390
    found = fewlabel.audit(X, y)
    assert (len(found), set(found.row[:4])) == (390, {0, 1, 2, 3})


def test_flipped_seeds_come_first_with_their_true_class_and_its_seeds():
    X, _, truth = digits()
    y = few(truth, 10)
    flipped = np.flatnonzero(y >= 0)[::11]
    y[flipped] = (y[flipped] + 3) % 10
    found = fewlabel.audit(X, y)
    assert sorted(found.row) == np.flatnonzero(y >= 0).tolist()
    assert found.suspicion.is_monotonic_decreasing and found.suspicion.between(0, 1).all()
    assert roc_auc_score(found.row.isin(flipped), found.suspicion) > 0.95
    for seed in found[:5].itertuples():
        assert seed.suggested_label == truth[seed.row]
        assert {y[int(row)] for row in seed.contradicted_by.split("; ")} == {truth[seed.row]}


def test_lone_disputed_and_invalid_seeds_are_all_listed():
    X = [[0], [0], [0], [1], [2], [10], [11], [12], [30], [np.nan]]
    found = fewlabel.audit(X, ["a", "a", "b", "a", None, "b", "b", None, "c", "a"]).set_index("row")
    assert found.index[0] == 2
    assert (found.suggested_label[2], found.contradicted_by[2]) == ("a", "0; 3")
    assert found.suspicion[[8, 9]].tolist() == pytest.approx([0.1, 0.1])
    assert len(found) == 8


def test_nothing_to_do_is_an_error():
    with pytest.raises(fewlabel.FewlabelError, match="Every row is labelled"):
        fewlabel.suggest([[0], [1]], [0, 1])
    with pytest.raises(fewlabel.FewlabelError, match="only one class"):
        fewlabel.audit([[0], [1]], [0, -1])
    with pytest.raises(fewlabel.FewlabelError, match="at most 5000"):
        fewlabel.suggest([[0], [1]], n_rows=10**6)
