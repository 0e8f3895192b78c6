"""What each kind of ordinary column becomes."""

from datetime import datetime, timedelta
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pytest
from scipy.spatial.distance import cdist, pdist

from fewlabel.core.errors import FewlabelError
from fewlabel.features import Preparation, profile


def fitted(columns, **options):
    return Preparation.fit(profile(pa.table(columns)), **options)


def features(cells, **options):
    return fitted({"x": cells}, **options).transform(pa.table({"x": cells}))


def test_a_number_is_tamed_and_standardised_and_a_blank_is_its_median():
    tamed = np.arcsinh((np.array([1, 2, 3, 4, 100, 3]) - 3) / (1.5 * 2))
    expected = (tamed - tamed[:5].mean()) / tamed[:5].std()
    assert features([1.0, 2.0, 3.0, 4.0, 100.0, None])[:, 0] == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize(("factor", "offset"), [(1024, 0), (1 / 1024, 0), (1, 1.7e9)])
def test_units_and_origin_do_not_matter(factor, offset):
    points = np.array([0.0, 1, 10, 11])
    assert features(points * factor + offset) == pytest.approx(features(points))


def test_a_wild_value_does_not_flatten_the_rest():
    assert features([*np.linspace(0, 1, 999), 1e12])[:-1].std() > 0.3  # standardising leaves 1e-11


@pytest.mark.parametrize(
    "written",
    [
        ["1234.5", "-7", "0.25", "NA"],
        ["1234,5", "-7", "0,25", None],
        ["1.234,50 €", "-7,00 €", "0,25 €", "-"],
        ["$1,234.50", "($7.00)", "$0.25", "#DIV/0!"],
        [" 1\u202f234,5", "−7", ",25", "n/a"],
        ["1.2345E3", "7-", "０.２５", "inf"],
        [Decimal("1234.50"), Decimal("-7"), Decimal("0.25"), None],
    ],
)
def test_spellings_of_numbers(written):
    assert np.array_equal(features(written), features([1234.5, -7, 0.25, None]))


@pytest.mark.parametrize("separator", [",", "."])
def test_thousands_among_many_whole_numbers(separator):
    numbers = [number**2 for number in range(70)]
    assert np.array_equal(features([f"{n:,}".replace(",", separator) for n in numbers]), features(numbers))


MOMENTS = [datetime(2023, 12, 31, 23, 5), datetime(2024, 2, 1, 0, 30), datetime(2024, 9, 13, 12, 0)]


@pytest.mark.parametrize(
    "style",
    [
        "%Y-%m-%d %H:%M:%S",
        "%Y-%m-%dT%H:%M:%S.%fZ",
        "%d/%m/%Y %H:%M",
        "%m/%d/%y %I:%M %p",
        "%d.%m.%Y %H:%M",
        "%Y/%m/%d %H:%M",
        "%d-%b-%y %H:%M",
        "%A, %B %d, %Y %H:%M",
    ],
)
def test_spellings_of_dates(style):
    written = [moment.strftime(style) for moment in MOMENTS]
    assert fitted({"x": written}).columns == {"x": "date"}
    assert np.array_equal(features([*written, "NA"]), features([*MOMENTS, None]))


def test_a_zone_shifts_the_time():
    written = [f"{(moment - timedelta(hours=5, minutes=30)).isoformat()}-05:30" for moment in MOMENTS]
    preparation = fitted({"x": MOMENTS})
    assert np.array_equal(preparation.transform(pa.table({"x": written})), features(MOMENTS))


@pytest.mark.parametrize(
    ("written", "spelling", "meant"),
    [
        (["01/02/2024", "02/01/2024", "03/01/2024"], "month-first", [2, 32, 61]),
        (["01/02/2024", "02/01/2024", "03/01/2024"], "day-first", [32, 2, 3]),
        (["1,234", "950", "20"], "decimal-comma", [1.234, 950, 20]),
        (["1,234", "950", "20"], "decimal-point", [1234, 950, 20]),
    ],
)
def test_two_readings_are_refused_until_one_is_named(written, spelling, meant):
    with pytest.raises(FewlabelError, match=f'--type "x={spelling}"'):
        features(written)
    assert features(written, types={"X": spelling}) == pytest.approx(features(meant))


def test_another_column_settles_the_spelling():
    written, typed = (
        {"a": ["1,234", "950", "20"], "b": ["0,5", "1", "2"]},
        {"a": [1.234, 950, 20], "b": [0.5, 1, 2]},
    )
    assert np.array_equal(
        fitted(written).transform(pa.table(written)), fitted(typed).transform(pa.table(typed))
    )


@pytest.mark.parametrize(
    ("known", "stray"),
    [(["1.5", "2"], "about 3"), (["1.5", "2"], "1,5"), (["2024-01-31", "2024-02-01"], "2024-02-31")],
)
def test_an_unreadable_cell_is_named_unless_the_kind_was_declared(known, stray):
    preparation = fitted({"x": known})
    with pytest.raises(FewlabelError, match=f'"{stray}" does not read'):
        preparation.transform(pa.table({"x": [stray]}))
    stray_row, blank_row = fitted({"x": known}, types=preparation.columns).transform(
        pa.table({"x": [stray, None]})
    )
    assert stray_row == blank_row


@pytest.mark.parametrize("written", [["TRUE", "False", "true", ""], ["yes", "no", "Yes", "NA"]])
def test_spellings_of_booleans(written):
    assert fitted({"x": written}).columns == {"x": "boolean"}
    assert np.array_equal(features(written), features([True, False, True, None]))


def test_levels_are_one_apart_and_an_unseen_one_is_near_none():
    preparation = fitted({"x": ["red", "blue", None, "a", "A"] * 3})
    known = preparation.transform(pa.table({"x": ["red", "blue", None, "a", "A"]}))
    respelled, unseen = preparation.transform(pa.table({"x": [" Red ", "green"]}))
    assert pdist(known) == pytest.approx(1)
    assert np.array_equal(respelled, known[0])
    assert cdist([unseen], known) == pytest.approx(0.5**0.5)


def test_thousands_of_levels_stay_narrow_and_apart():
    rows = features([f"shop{number}" for number in range(3000)] * 3)
    distances = pdist(rows[:3000])
    assert rows.shape == (9000, 64)
    assert np.array_equal(rows[:3000], rows[3000:6000])
    assert distances.min() > 0.2
    assert distances.mean() == pytest.approx(1, abs=0.02)


def test_codes_keep_their_zeros_and_all_their_digits():
    assert pdist(features(["007", "07", "7"] * 2)[:3]) == pytest.approx(1)
    assert pdist(features([2**53, 2**53 + 1], types={"x": "category"})) == pytest.approx(1)


@pytest.mark.parametrize(
    "texts",
    [
        ["My card was lost", "I have lost my cards!", "Exchange rates today", "what exchange rate?", None],
        ["我的银行卡丢了", "银行卡丢了怎么办", "今天汇率是多少", "请问汇率是多少", None],
    ],
)
def test_texts_on_one_subject_are_neighbours(texts):
    rows = features(texts)
    assert fitted({"x": texts}).columns == {"x": "text"}
    assert (cdist(rows[:4], rows[:4]) + 9 * np.eye(4)).argmin(axis=1).tolist() == [1, 0, 3, 2]
    assert not rows[4].any()


def test_useless_columns_are_left_out_with_the_reason():
    rows = range(40)
    columns = {
        "size": [row**2 for row in rows],
        "line": list(rows),
        "customerId": [row * 977 for row in rows],
        "sku": [f"A{row}" for row in rows],
        "site": ["north"] * 40,
        "notes": [None] * 40,
        "photo": [b"\0"] * 40,
    }
    preparation = fitted(columns)
    assert preparation.columns == {"size": "number"}
    assert preparation.left_out == {
        **dict.fromkeys(["line", "customerId", "sku"], "id-like"),
        "site": "constant",
        "notes": "empty",
        "photo": "of type binary",
    }
    del columns["photo"]
    assert list(fitted(columns, named=True).columns) == ["size", "line", "customerId", "sku"]
    assert fitted({"x": list(rows)}).columns == {"x": "number"}


@pytest.mark.parametrize(
    ("columns", "options", "message"),
    [
        ({"x": [1, 1]}, {}, '"x" is constant'),
        ({"x": pa.array([], pa.int8())}, {}, "no rows"),
        ({"x": [1, 2]}, {"types": {"x": "numbr"}}, 'Did you mean "number"'),
        ({"size": [1, 2]}, {"types": {"sise": "number"}}, 'Did you mean "size"'),
        ({"x": ["a", "b"]}, {"types": {"x": "number"}}, "has no numbers"),
        ({"x": [1, 2]}, {"types": {"x": "vector"}}, "not vectors"),
        ({"x": [b"a", b"b"]}, {"named": True}, "cannot be a feature"),
        ({"x": [1, 2]}, {"embed": "any"}, "no column holds free text"),
    ],
)
def test_mistakes_are_named(columns, options, message):
    with pytest.raises(FewlabelError, match=message):
        fitted(columns, **options)


def test_columns_are_matched_by_name():
    columns = {"a": [1, 2], "b": [5, 3], "c": [0, 1]}
    preparation = fitted(columns)
    shuffled = pa.table({"other": ["x", "y"], "C ": [0, 1], "b": [5, 3], "a": [1, 2]})
    assert preparation.transform(shuffled).tolist() == [[-1, 1, -1], [1, -1, 1]]
    with pytest.raises(FewlabelError, match=r'lacks 2 columns.*"a", "c"'):
        preparation.transform(shuffled.select(["b"]))
