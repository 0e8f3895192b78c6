from collections import Counter
from datetime import date

import pyarrow as pa
import pytest

from fewlabel.core.columns import find_column
from fewlabel.core.errors import FewlabelError
from fewlabel.core.labels import MAX_CLASSES, Classes


def classes_of(labels, **options):
    return Classes.from_counts(
        Counter(label for label in labels if label is not None), column="kind", **options
    )


@pytest.mark.parametrize(
    ("labels", "options", "values", "codes"),
    [
        (["dog", "cat", None, "", " ", " cat "], {}, ["cat", "dog"], [1, 0, -1, -1, -1, 0]),
        ([1, -1, None], {}, [-1, 1], [1, 0, -1]),
        (["+1", "-1"], {}, ["-1", "+1"], [1, 0]),
        ([1000000, 7], {}, [7, 1000000], [1, 0]),
        (["10", "9", "9.0", "9", "NaN"], {}, ["9", "10"], [1, 0, 0, 0, -1]),
        (["007", "7", "1.10", "1.1"], {}, ["1.1", "1.10", "007", "7"], [2, 3, 1, 0]),
        ([2.5, float("nan"), 0.0], {}, [0.0, 2.5], [1, -1, 0]),
        ([2**53 + 1, 2**53, None], {}, [2**53, 2**53 + 1], [1, 0, -1]),
        ([True, None, False], {}, [False, True], [1, -1, 0]),
        ([date(2024, 1, 2), None], {}, [date(2024, 1, 2)], [0, -1]),
        ([None, None], {}, [], [-1, -1]),
        (["caf\u00e9", "cafe\u0301"], {}, ["caf\u00e9"], [0, 0]),
        ([-1, 0, 1], {"unlabelled": "-1"}, [0, 1], [-1, 0, 1]),
        ([-1.0, 0.0, 1.0], {"unlabelled": "-1"}, [0.0, 1.0], [-1, 0, 1]),
        ([-1, 0, 1], {"unlabelled": ""}, [-1, 0, 1], [0, 1, 2]),
        ([-2, -1, 0], {}, [-2, -1, 0], [0, 1, 2]),
        (["?", "a", " ?"], {"unlabelled": "?"}, ["a"], [-1, 0, -1]),
        (["a", "A", "a"], {"case": "fold"}, ["a"], [0, 0, 0]),
        (["cat"] * 3 + ["Cat"], {"case": "keep"}, ["Cat", "cat"], [1, 1, 1, 0]),
    ],
)
def test_labels_become_codes(labels, options, values, codes):
    classes = classes_of(labels, **options)
    column = pa.array(labels)
    assert classes.values == values
    assert classes.counts == [codes.count(code) for code in range(len(values))]
    assert classes.encode(column).tolist() == codes
    assert classes.encode(pa.chunked_array([column[:1], column[1:]]).dictionary_encode()).tolist() == codes


def test_a_rare_spelling_joins_the_usual_one_with_a_note():
    classes = classes_of(["Shoe"] * 6 + ["shoe", "SHOE", "hat"])
    assert (classes.values, classes.counts) == (["Shoe", "hat"], [8, 1])
    assert classes.notes == ['Read "SHOE", "shoe" (2 rows) as "Shoe".']


def test_a_possible_marker_among_few_rows_is_a_class_with_a_note():
    classes = classes_of(["EU", "NA", "EU"])
    assert classes.values == ["EU", "NA"]
    assert "--unlabelled=NA" in classes.notes[0]


@pytest.mark.parametrize(
    ("labels", "remedy"),
    [
        ([-1, 0, 1, 2], "--unlabelled"),
        (["-1", "0", "1"], "--unlabelled"),
        (["-1", "cat", "dog"], "--unlabelled"),
        (["NA"] * 9 + ["cat", "dog"], "--unlabelled=NA"),
        (["cat", "cat", "Cat"], "--label-case"),
        (["mW"] * 50 + ["MW"], "--label-case"),
        (range(MAX_CLASSES + 1), "10,001 classes"),
    ],
)
def test_ambiguous_labels_are_refused(labels, remedy):
    with pytest.raises(FewlabelError, match=remedy):
        classes_of(labels)


def test_a_column_is_found_as_people_type_it():
    assert find_column("unit price", ["Unit  Price ", "id"]) == "Unit  Price "
    assert find_column("a", ["A", "a"]) == "a"
    with pytest.raises(FewlabelError, match='Did you mean "kind"'):
        find_column("knid", ["kind", "id"])
    with pytest.raises(FewlabelError, match="exact name"):
        find_column("KIND", ["Kind", "kind"])
