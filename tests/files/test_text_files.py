import csv
import gzip
import io
import json

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fewlabel.core.errors import FewlabelError
from fewlabel_jobs import files

CLEAN = 'code,word,price\n00042,autobús,1.10\nNA,"two\nlines",\n7,"a ""b""",2\n'
CELLS = {
    "code": ["00042", "NA", "7"],
    "word": ["autobús", "two\nlines", 'a "b"'],
    "price": ["1.10", None, "2"],
}


@pytest.fixture
def read(tmp_path):
    def read(content, name="in.csv", **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return files.read(tmp_path / name, **options)

    return read


@pytest.fixture
def written(tmp_path):
    def written(table, dialect=None, name="out.csv"):
        files.write(table.to_reader(2), tmp_path / name, dialect=dialect)
        return (tmp_path / name).read_bytes()

    return written


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("delimiter", ",;\t|")
def test_a_file_comes_out_byte_for_byte(read, written, delimiter, encoding):
    content = CLEAN.replace(",", delimiter).encode(encoding)
    found = read(content)
    assert found.table.to_pydict() == CELLS
    assert written(found.table, found.dialect) == content


@pytest.mark.parametrize(
    "content",
    [
        "Sales; by region\n\n" + CLEAN,
        "Sales,,\n,,\n" + CLEAN,
        "Exported,today\nBy,me\n\n" + CLEAN,
        "sep=,\n" + CLEAN,
        "\n" + CLEAN.replace("\n7", "\n\n  \n,,\n7") + ",,\n\n",
        CLEAN.replace(",", ", "),
        CLEAN.replace("price", "price,").replace("1.10", "1.10,"),
        CLEAN.replace('lines",', 'lines"').rstrip(),
    ],
)
def test_files_as_people_save_them(read, content):
    table = read(content).table
    assert [name.strip() for name in table.column_names] == list(CELLS)
    assert [column.to_pylist() for column in table.columns] == list(CELLS.values())


def test_what_is_skipped_or_guessed_is_noted(read):
    notes = read("Title\na,b,c\n1,2,3\n4,5\nTotal,7,3\n").notes
    assert [note.split(",")[0].split(" (")[0] for note in notes] == [
        "Skipped 1 row above the header",
        "The last row looks like a total",
        "Took the last cells of 1 short row as blank",
    ]


@pytest.mark.parametrize(
    ("content", "cells"),
    [
        ("Title\ntext,label\nhello,\nbye,\n", {"text": ["hello", "bye"], "label": [None, None]}),
        ("kg, net;label\n1,5;a\n2,5;b\n", {"kg, net": ["1,5", "2,5"], "label": ["a", "b"]}),
        ('text\n"a, b"\n"c, d"\n', {"text": ["a, b", "c, d"]}),
        ('text\tsize\n"Hi" she said\t5"\n', {"text": ['"Hi" she said'], "size": ['5"']}),
        ("a,b\n", {"a": [], "b": []}),
    ],
)
def test_narrow_files(read, content, cells):
    assert read(content).table.to_pydict() == cells


def test_an_unnamed_column_stays_unnamed(read, written):
    found = read(",x\n0,a\n1,b\n")
    assert found.table.column_names == ["column_1", "x"]
    assert written(found.table, found.dialect) == b",x\n0,a\n1,b\n"


def test_new_numbers_follow_the_file_s_decimal_commas(read, written):
    found = read("x;y\r\n1,5;a\r\n")
    assert written(found.table.append_column("p", [[0.25]]), found.dialect) == b"x;y;p\r\n1,5;a;0,25\r\n"


def test_a_named_encoding_and_compression(read, written):
    content = "имя,x\nкот,1\n".encode("cp1251")
    found = read(gzip.compress(content), "in.CSV.gz", encoding="cp1251")
    assert found.table.to_pydict() == {"имя": ["кот"], "x": ["1"]}
    assert gzip.decompress(written(found.table, found.dialect, "out.csv.gz")) == content
    with pytest.raises(FewlabelError, match='cannot hold "猫"'):
        written(pa.table({"x": ["猫"]}), found.dialect)


@settings(derandomize=True, deadline=None, max_examples=120)
@given(
    rows=st.lists(
        st.lists(st.text("ab1 ,;\t|\"'\n\r\\é=", max_size=6), min_size=2, max_size=2), min_size=1, max_size=6
    ),
    delimiter=st.sampled_from(",;\t"),
)
def test_any_cells_survive_as_the_csv_module_reads_them(tmp_path_factory, rows, delimiter):
    path = tmp_path_factory.mktemp("cells") / "table.csv"
    rows = [["id", "a", "b"], *([str(number), *row] for number, row in enumerate(rows))]
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, delimiter=delimiter).writerows(rows)
    found = files.read(path)
    files.write(found.table.to_reader(), path, dialect=found.dialect)
    assert list(csv.reader(io.StringIO(path.read_bytes().decode(), newline=""), delimiter=delimiter)) == rows


def test_json_lines_keep_their_values_and_types(read, written):
    rows = [
        {"id": 2**70, "day": "2024-01-02", "size": 1, "v": [0.5, 1.5], "more": {"a": 1}},
        {"id": 1, "day": None, "size": "NA", "v": None, "more": {"b": "é"}},
    ]
    found = read("\r\n\r\n".join(map(json.dumps, rows)), "in.jsonl")
    assert found.table["size"].to_pylist() == ["1", "NA"]
    assert list(map(json.loads, written(found.table, found.dialect, "out.jsonl").splitlines())) == rows


def test_typed_cells_as_text(written):
    table = pa.table({"v": [[1.5, 2.0]], "x": [float("nan")], "day": pa.array([0], pa.date32())})
    assert written(table) == b'v,x,day\n"[1.5, 2.0]",nan,1970-01-01\n'
    assert written(table, name="out.jsonl") == b'{"v": [1.5, 2.0], "x": null, "day": "1970-01-01"}\n'


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("in.csv", "", "is empty"),
        ("in.csv", "a,b\n1,2\n3,x,y,z,w\n", "Line 3 .* has 5 cells"),
        ("in.csv", "x\n1,5\n2,5\n", "Line 2 .* has 2 cells"),
        ("in.csv", 'a,b\n1,"open\n2,x\n', "Line 2 .* quote"),
        ("in.csv", "a,a\n1,2\n", 'two columns named "a"'),
        ("in.csv", b"a,b\n\x81\x8d,1\n", "--encoding"),
        ("in.csv", b"PK\x03\x04\x14\0\0\0", "Check its suffix"),
        ("in.csv.gz", "a,b\n", "Cannot read"),
        ("in.jsonl", '{"a": 1}\n{"a": \n', "Line 2 .* not JSON"),
        ("in.jsonl", "[1, 2]\n", "not an object"),
        ("in.xlsx", "a,b\n", "does not open as a workbook"),
        ("in.parquet", "a,b\n", "does not read as Parquet"),
        pytest.param("in.csv", "c," * 20_000 + "c\n", "limit is 16,384", id="wide"),
        pytest.param("in.csv", "a,b\n1," + "x" * 10_000_001, "10,000,000 bytes", id="long"),
    ],
)
def test_bad_files_are_named(read, name, content, message):
    with pytest.raises(FewlabelError, match=message):
        read(content, name)
