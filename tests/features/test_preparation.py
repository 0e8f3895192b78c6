"""The preparation as a whole: the same result however the table arrives, and after saving."""

import io
import json
import pickle
import sys
from functools import reduce
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

from fewlabel.core.errors import FewlabelError
from fewlabel.features import Preparation, Profile, embedding, profile, profiles
from fewlabel.features.keys import cell_keys
from fewlabel.features.transformer import TablePreparer


def mixed_table(rows=300):
    random = np.random.default_rng(0)
    words = ["card", "lost", "rate", "euro", "bank", "refund", "late", "fee"]
    table = pa.table(
        {
            "price": pa.array(random.lognormal(3, 2, rows).round(2), mask=random.random(rows) < 0.1),
            "count": random.integers(0, 9, rows),
            "town": random.choice(["Köln", "Paris", "Oslo", None], rows).tolist(),
            "paid": random.random(rows) < 0.5,
            "when": random.integers(1.6e9, 1.7e9, rows).astype("datetime64[s]"),
            "note": [" ".join(random.choice(words, random.integers(2, 20))) for _ in range(rows)],
            "shape": random.normal(size=(rows, 3)).tolist(),
        }
    )
    return pa.concat_tables([table, table[:40]])


TABLE = mixed_table()


def features(table):
    return Preparation.fit(profile(table)).transform(table)


@pytest.fixture(scope="module", params=[("SAMPLE_ROWS", 10**6), ("SAMPLE_ROWS", 70), ("SAMPLE_BYTES", 9000)])
def expected(request):
    """The features of TABLE, from a sample that is whole, cut by rows or cut by bytes."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(profiles, *request.param)
        yield features(TABLE)


@settings(derandomize=True, deadline=None, max_examples=8)
@given(seed=st.integers(0, 99), cuts=st.lists(st.integers(0, len(TABLE)), max_size=6))
def test_neither_order_nor_blocks_change_a_bit(expected, seed, cuts):
    random = np.random.default_rng(seed)
    order = random.permutation(len(TABLE))
    blocks = [TABLE.take(rows) for rows in np.split(order, sorted(cuts))]
    parts = [pickle.loads(pickle.dumps(profile(block))) for block in blocks]
    while len(parts) > 1:
        parts.append(parts.pop(random.integers(len(parts))) + parts.pop(0))
    preparation = Preparation.fit(parts[0])
    assert np.array_equal(np.vstack([preparation.transform(block) for block in blocks]), expected[order])


def test_arrow_flavours_give_the_same_features(expected):
    flavours = {
        "count": pa.int8(),
        "town": pa.dictionary(pa.int32(), pa.string()),
        "when": pa.timestamp("ns", "Asia/Tokyo"),
        "note": pa.large_string(),
        "shape": pa.list_(pa.float64(), 3),
    }
    schema = pa.schema([(field.name, flavours.get(field.name, field.type)) for field in TABLE.schema])
    assert np.array_equal(features(TABLE.cast(schema)), expected)


@pytest.mark.parametrize("style", [{}, {"decimal": ",", "na_rep": "NA", "date_format": "%d.%m.%Y %H:%M:%S"}])
def test_text_cells_give_the_features_of_their_typed_twin(expected, style):
    typed = TABLE.drop_columns("shape")
    cells = pd.read_csv(
        io.StringIO(typed.to_pandas().to_csv(index=False, **style)), dtype=str, na_filter=False
    )
    assert np.array_equal(features(pa.table(cells)), features(typed))


@settings(derandomize=True, deadline=None, max_examples=150)
@given(
    st.lists(
        st.from_regex(
            r"[-+ 0179.,eE:TZx]{0,5}|2024-01-0[12]([T ]10(:00)?)?|(?i:-?nan|inf|na|no)", fullmatch=True
        )
    )
)
def test_a_key_does_not_depend_on_the_cells_around_it(cells):
    together = cell_keys(pa.array([*cells, "a word"], pa.large_string()))[:-1]
    assert together.tolist() == [cell_keys(pa.array([cell], pa.large_string()))[0] for cell in cells]


def test_a_profile_is_bounded_and_still_sees_a_rare_value(monkeypatch):
    monkeypatch.setattr(profiles, "SAMPLE_ROWS", 50)
    table = pa.table({"x": np.random.default_rng(0).random(20_000), "alarm": np.arange(20_000) == 7})
    whole = reduce(Profile.merge, [profile(table[start : start + 5000]) for start in range(0, 20_000, 5000)])
    assert len(pickle.dumps(whole)) < 5000
    assert Preparation.fit(whole).columns == {"x": "number", "alarm": "boolean"}


def test_the_state_is_plain_data():
    arrays = []

    def set_aside(array):
        assert array.dtype.kind in "fiu"
        arrays.append(array)
        return {"array": len(arrays) - 1}

    saved = json.dumps(Preparation.fit(profile(TABLE)).state(), default=set_aside, allow_nan=False)
    state = json.loads(saved, object_hook=lambda entry: arrays[entry["array"]] if "array" in entry else entry)
    assert np.array_equal(Preparation.from_state(state).transform(TABLE), features(TABLE))
    del state["encoders"][0]["fields"]["unit"]
    with pytest.raises(FewlabelError, match="damaged"):
        Preparation.from_state(state)


def test_a_sentence_model_sees_each_text_once_and_as_written(monkeypatch):
    seen = []

    def encode(texts, **options):
        seen[:] = texts
        return np.array([[len(text), 0] for text in texts], np.float32)

    monkeypatch.setattr(embedding, "_load", lambda model: SimpleNamespace(encode=encode))
    table = pa.table({"text": ["A b", "A b c", None, "A b"]})
    assert Preparation.fit(profile(table), embed="any").transform(table)[:, 0].tolist() == [3, 5, 0, 3]
    assert seen == ["A b", "A b c"]


def test_embedding_without_its_extra_names_the_package(monkeypatch):
    monkeypatch.setitem(sys.modules, "sentence_transformers", None)
    with pytest.raises(FewlabelError, match="pip install sentence-transformers"):
        Preparation.fit(profile(TABLE), embed="any")


def test_the_transformer_follows_scikit_learn():
    accepts_any_cell = {"check_dtype_object": "a cell of any type is read as text"}
    check_estimator(TablePreparer(), expected_failed_checks=accepts_any_cell, on_skip=None)


def test_the_transformer_takes_pandas_and_works_in_a_pipeline():
    frame = TABLE.to_pandas().astype({"town": "category", "count": "Int64"})
    assert np.array_equal(TablePreparer().fit_transform(frame), features(TABLE))
    frame = pd.DataFrame({"size": [1, "2", 8.5, 9, None], "hue": ["red", "red", "blue", "blue", "red"]})
    pipeline = make_pipeline(TablePreparer().set_output(transform="pandas"), LogisticRegression())
    assert pipeline.fit(frame, list("aabba")).predict(frame[["hue", "size"]]).tolist() == list("aabba")
    assert pipeline[-1].feature_names_in_.tolist() == ["size", "hue_0", "hue_1"]
