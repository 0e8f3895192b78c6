from datetime import date, datetime

import openpyxl
import pyarrow as pa
import pytest

from fewlabel.core.errors import FewlabelError
from fewlabel_jobs import files


def cells_of(path):
    return [[cell.value for cell in row] for row in openpyxl.load_workbook(path).active]


def test_a_sheet_comes_out_as_it_went_in(tmp_path):
    rows = [
        ["code", "size", "when", "ok"],
        ["00042", 1, datetime(2024, 1, 2, 3, 4), True],
        [7, "NA", datetime(2024, 1, 3), None],
        ["x", 2.5, None, False],
    ]
    book = openpyxl.Workbook()
    book.active.append(["Notes on this export"])
    sheet = book.create_sheet("Items")
    for row in [["A title"], [], *rows[:2], [], *rows[2:]]:
        sheet.append(row)
    book.save(tmp_path / "in.xlsx")

    found = files.read(tmp_path / "in.xlsx")
    assert found.table["size"].to_pylist() == ["1", "NA", "2.5"]
    assert found.notes[0] == 'Read the sheet "Items", not "Sheet".'
    files.write(found.table.to_reader(), tmp_path / "out.xlsx", dialect=found.dialect)
    assert cells_of(tmp_path / "out.xlsx") == rows


def test_text_stays_text(tmp_path):
    texts = ["=1+1", "{=SUM(A1)}", "+1", "@x", "007", "https://example.com", "<r>x</r>", "#N/A"]
    files.write(pa.table({"=name": texts}).to_reader(), tmp_path / "out.xlsx")
    column = openpyxl.load_workbook(tmp_path / "out.xlsx").active["A"]
    assert [(cell.value, cell.data_type) for cell in column] == [(text, "s") for text in ["=name", *texts]]


def test_what_excel_would_round_or_reject_becomes_text(tmp_path):
    table = pa.table({"id": [2**53 + 1], "day": [date(1850, 1, 2)], "x": [float("inf")], "v": [[1, 2]]})
    files.write(table.to_reader(), tmp_path / "out.xlsx")
    assert cells_of(tmp_path / "out.xlsx")[1] == ["9007199254740993", "1850-01-02", "inf", "[1, 2]"]


@pytest.mark.parametrize(
    ("column", "message"),
    [(pa.array(["x" * 40_000]), "32,767 characters"), (pa.nulls(2**20), "1,048,576 rows")],
)
def test_nothing_is_cut_to_fit(tmp_path, column, message):
    with pytest.raises(FewlabelError, match=message):
        files.write(pa.table({"x": column}).to_reader(), tmp_path / "out.xlsx")
    assert not list(tmp_path.iterdir())
