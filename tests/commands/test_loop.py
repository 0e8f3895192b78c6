import csv
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fewlabel.pipeline.cells import guarded, unguarded
from fewlabel_jobs import cli
from samples import as_columns, blobs

KINDS = np.array(["shoe", "book", "=lamp"])
LABEL = "label items.csv --id sku --label kind --method propagation --set n_neighbors=2 --out out.csv"


def read(name):
    return pd.read_csv(name, dtype=str, keep_default_na=False)


def items(skus=("001", "002", "003", "004", "005", "006"), kinds=("a", "", "", "", "", "b")):
    pd.DataFrame({"sku": skus, "x": [0, 1, 2, 10, 11, 12], "kind": kinds}).to_csv("items.csv", index=False)


def sheet(text, name="more.csv"):
    Path(name).write_text(text)
    return f"--labels {name}"


def test_the_whole_loop_with_a_workbook_in_the_middle(shell):
    X, _, truth = blobs(260, 2, np.array([[0, 0], [30, 0], [0, 30]]))
    table = pd.DataFrame({"sku": [f"{row:04}" for row in range(260)], "x": X[:, 0], "y": X[:, 1]})
    table[:240].to_csv("items.csv", index=False)
    shell("suggest items.csv --id sku --label kind --rows 15 --out ask.xlsx")

    book = openpyxl.load_workbook("ask.xlsx")
    header, *rows = book.active.rows
    assert [cell.value for cell in header] == ["sku", "x", "y", "guess", "reason", "kind"]
    for row in rows[:-1]:
        row[-1].value, row[-1].data_type = KINDS[truth[int(row[0].value)]], "s"
    slip = rows[0][0].value
    rows[0][-1].value = "book" if rows[0][-1].value != "book" else "shoe"
    book.save("ask.xlsx")
    seeds = "--id sku --label kind --labels ask.xlsx"
    first = shell(f"label items.csv {seeds} --method propagation --out out.csv --model model")
    assert first["labels_files"] == {"added": 14, "corrected": 0}
    assert list(read("out.csv")) == ["sku", "x", "y", "prediction", "confidence", "label_source"]

    assert shell(f"audit items.csv {seeds} --out check.csv")["suspect_seeds"] == 1
    check = read("check.csv")
    assert (len(check), check.sku[0]) == (14, slip)
    check.loc[0, "kind"] = check.suggested_label[0]
    check.assign(sku=check.sku.astype(int)).to_csv("check.csv", index=False)

    table.to_csv("items.csv", index=False)
    before = read("out.csv").prediction
    last = shell(
        "update model items.csv --labels ask.xlsx --labels check.csv --out out.csv --max-changed 0.5"
    )
    assert read("out.csv").prediction.tolist() == KINDS[truth].tolist()
    assert (last["new_rows"], last["labels_files"]["corrected"]) == (20, 1)
    assert (
        last["changed_labels"]
        == round(240 * last["changed_share"])
        == (before != KINDS[truth[:240]]).sum()
        > 0
    )
    lines = shell("explain model items.csv --row 0259")["explanation"]
    assert {line["label"] for line in lines} == {KINDS[truth[259]]}
    assert {line["other"] for line in lines if line["role"] == "seed"} <= set(check.sku)


@pytest.mark.parametrize("command", ["suggest", "audit"])
def test_a_sheet_is_never_replaced_unasked(local, command):
    items()
    line = f"{command} items.csv --label kind --out sheet.csv"
    local(line)
    assert "--overwrite" in local.refuses(line)
    local(f"{line} --overwrite")
    assert list(read("sheet.csv"))[:3] == ["row", "sku", "x"]


def test_formulas_stay_text_and_come_back_as_they_were(local):
    skus = ["=1+1", "@a", "'=b", "-c", "-5", "+x"]
    pd.DataFrame({"sku": skus, "=x": [-1.5, 1, 2, 10, 11, 12]}).to_csv("items.csv", index=False)
    local("suggest items.csv --id sku --rows 6 --out ask.csv")
    local("suggest items.csv --id sku --rows 6 --out ask.xlsx")
    cells = [cell for row in csv.reader(Path("ask.csv").read_text().splitlines()) for cell in row]
    assert {cell for cell in cells if cell.startswith(("=", "@", "+", "-"))} == {"-5", "-1.5"}
    assert "f" not in {cell.data_type for row in openpyxl.load_workbook("ask.xlsx").active for cell in row}
    read("ask.csv").assign(label=list("ababab")).to_csv("ask.csv", index=False)
    assert local("label items.csv --id sku --labels ask.csv --out out.csv")["sources"]["seed"] == 6


@given(st.lists(st.text("'=+-@ \t1a.", max_size=4)))
def test_a_guard_comes_off_exactly(texts):
    assert unguarded(guarded(pa.array(texts, pa.string()))).to_pylist() == texts


def test_later_files_correct_earlier_ones_and_the_table(local):
    items()
    first = sheet("SKU;Kind\n002;b\n003;\n004; b \n004;b\n", "first.csv")
    summary = local(f"{LABEL} {first} {sheet('sku,kind\n2,a\n6.0,c\n1,a\n,\n')}")
    assert summary["labels_files"] == {"added": 2, "corrected": 2}
    out = read("out.csv")
    assert out.prediction[out.label_source == "seed"].to_dict() == {0: "a", 1: "a", 3: "b", 5: "c"}
    assert summary["warnings"] == ['--labels bring labels that the table lacks: "c".']
    assert out.kind.tolist() == ["a", "", "", "", "", "b"]


@pytest.mark.parametrize(
    ("given", "typed"), [([7, 8], "7.0"), ([True, False], "TRUE"), (["07", "08"], "7"), ([0.5, 1.5], "0.50")]
)
def test_a_sheets_labels_take_the_tables_type_and_spelling(local, given, typed):
    columns = {"id": [1, 2, 3], "x": [0, 9, 10], "label": [given[0], None, given[1]]}
    out = local.label(columns, f"--id id {sheet(f'id,label\n2,{typed}\n')}")
    assert out["prediction"] == [given[0], *given]


@pytest.mark.parametrize(
    ("skus", "text", "message"),
    [
        ("123456", "sku,kind\n9,a\n,b\n", '2 ids that the table lacks: "9", null'),
        ("123456", "sku,kind\n2,a\n2,b\n", 'two labels: "2" ("a", "b")'),
        ("123456", "sku,sort\n2,a\n", 'no column "kind"'),
        (["07", "7", *"3456"], "sku,kind\n7,a\n", 'several rows: "7"'),
        ([10**17 + 1000 * at for at in range(6)], f"sku,kind\n{10**17},a\n", "format the id column as text"),
        (
            [123457 * 10**6 + at for at in range(6)],
            "sku,kind\n1.23457E+11,a\n",
            "format the id column as text",
        ),
    ],
)
def test_a_sheet_that_is_unclear_is_refused(local, skus, text, message):
    items(list(skus))
    assert message in local.refuses(f"{LABEL} {sheet(text)}")
    assert not Path("out.csv").exists()


def test_a_label_of_another_type_and_a_missing_id_are_named(local):
    pq.write_table(pa.table({"id": [1, 2, 3], "x": [0, 9, 10], "label": [7, None, 8]}), "in.parquet")
    line = f"label in.parquet --out out.csv {sheet('id,label\n2,seven\n')}"
    assert "seven" in local.refuses(f"{line} --id id")
    assert "--id" in local.refuses(line)


def test_a_failed_gate_publishes_nothing(local):
    items()
    assert "no last output" in local(f"{LABEL} --model model --max-changed 0")["warnings"][-1]
    assert local(f"{LABEL} --max-changed 0")["changed_share"] == 0
    published = {file: file.read_bytes() for file in [Path("out.csv"), *Path("model").rglob("*.parquet")]}
    flip = sheet("sku,kind\n006,c\n")
    for line, message in [
        (f"{LABEL} --model model {flip} --max-changed 0.4", "3 of 6 labels (50.0%)"),
        (f"update model items.csv --out out.csv {flip} --max-changed 0.4", "3 of 6 labels"),
        (f"{LABEL} --model model {flip} --min-accuracy 0.1", "needs an estimate"),
    ]:
        status, _, said = local.attempt(line)
        assert (status, message in said) == (cli.GATE_FAILED, True)
        assert {file: file.read_bytes() for file in published} == published
    assert local(f"{LABEL} {flip} --max-changed 0.5")["changed_share"] == 0.5


def test_the_accuracy_gate_passes_true_labels_and_stops_shuffled_ones(local):
    X, _, truth = blobs(200, spread=1)
    labels = [*truth[:40].tolist(), *[None] * 160]
    local.label({"x": list(X), "label": labels}, "--min-accuracy 0.9")
    pq.write_table(pa.table({"x": list(X[::-1]), "label": labels}), "in.parquet")
    status, _, said = local.attempt("label in.parquet --label label --out new.csv --min-accuracy 0.9")
    assert (status, "below --min-accuracy 0.9" in said, Path("new.csv").exists()) == (
        cli.GATE_FAILED,
        True,
        False,
    )


def test_an_update_takes_new_rows_alone_and_keeps_the_old_model_if_it_fails(local):
    items()
    local(f"{LABEL} --model model")
    Path("new.csv").write_text("x\n3\n13\n")
    Path("blocked").write_text("")
    stored = Path("model/data/model.parquet").read_bytes()
    assert "Cannot write" in local.refuses("update model new.csv --out blocked/out.csv")
    assert local("update model new.csv --model next")["new_rows"] == 2
    assert Path("model/data/model.parquet").read_bytes() == stored
    assert local("update next new.csv --out new_out.csv")["new_rows"] == 0
    assert read("new_out.csv").prediction.tolist() == ["a", "b"]
    assert 'seed       "001" is "a"' in local.attempt("explain next items.csv --row 002")[1]


def test_a_model_remembers_the_seeds_of_earlier_sheets(local):
    items()
    local(f"{LABEL} --model model {sheet('sku,kind\n003,c\n006,c\n')}")
    assert local("update model items.csv --out out.csv")["corrected_seeds"] == 1
    out = read("out.csv")
    assert out.prediction[out.label_source == "seed"].to_dict() == {0: "a", 2: "c", 5: "b"}


@pytest.mark.thorough
def test_a_large_update_in_blocks_matches_the_local_one_and_gates_a_delta_table(local, on_spark, spark):
    X, y, truth = blobs(11_500, 8, spread=4)
    pq.write_table(pa.table(as_columns(X[:11_000], y[:11_000])), "old.parquet")
    y[-5:] = truth[-5:]
    pq.write_table(pa.table(as_columns(X, y)), "new.parquet")
    on_spark(
        "label old.parquet --id id --label label --method propagation --keep id --out lake --model model"
    )
    expected = local("update model new.parquet --model next --out out.parquet")
    update = "update model new.parquet --keep id --out lake --graph-engine blocks --max-changed"
    summary = on_spark(f"{update} 0.5")
    assert summary["added_since_search"] == 500
    assert (
        summary["changed_labels"]
        == expected["changed_labels"]
        == round(11_000 * summary["changed_share"])
        > 0
    )
    labelled = spark.read.format("delta").load(str(Path("lake").resolve())).orderBy("id").toArrow()
    assert labelled["prediction"].to_pylist() == pq.read_table("out.parquet")["prediction"].to_pylist()
