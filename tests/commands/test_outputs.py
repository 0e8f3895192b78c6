"""What a run may replace, and what it leaves whole."""

import json
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from samples import points

LABEL = "label in.parquet --label label --method kmeans"


@pytest.fixture(autouse=True)
def table(tmp_path):
    pq.write_table(pa.table(points([0, 1, 10, 11], {0: "A", 11: "B"})), tmp_path / "in.parquet")


@pytest.mark.parametrize(
    "flags", ["--out in.parquet", "--out ./link.parquet", "--out o.csv --model .", "--out m/o.csv --model m"]
)
def test_a_run_never_writes_over_its_input_or_itself(local, flags):
    Path("link.parquet").symlink_to("in.parquet")
    assert "would write over" in local.refuses(f"{LABEL} {flags} --overwrite")


@pytest.mark.parametrize("name", ["out.csv", "out.parquet"])
def test_only_our_own_output_is_replaced_without_asking(shell, name):
    Path(name).write_text("somebody's work")
    assert "--overwrite" in shell.refuses(f"{LABEL} --out {name}")
    assert Path(name).read_text() == "somebody's work"
    shell(f"{LABEL} --out {name} --overwrite")
    assert shell(f"{LABEL} --out {name}")["rows"] == 4
    assert sorted(path.name for path in Path().iterdir()) == ["in.parquet", name]


def test_each_engine_replaces_the_others_output(local, on_spark):
    for shell in (local, on_spark, local):
        shell(f"{LABEL} --out out.parquet --model model")
        assert pq.read_table("out.parquet")["prediction"].to_pylist() == list("AABB")


def test_a_folder_of_other_files_is_no_model_to_replace(shell):
    Path("notes").mkdir()
    Path("notes/todo.txt").write_text("keep")
    assert "--overwrite" in shell.refuses(f"{LABEL} --out out.csv --model notes")


def test_a_failed_write_leaves_the_old_model(local):
    local(f"{LABEL} --out out.csv --model model")
    before = Path("model/data/model.parquet").read_bytes()
    assert "Cannot write" in local.refuses(
        f"{LABEL} --set centers_per_class=2 --out out.csv/under_a_file.csv --model model"
    )
    assert Path("model/data/model.parquet").read_bytes() == before


def test_delta_in_and_out(on_spark, spark):
    spark.read.parquet("in.parquet").write.format("delta").save(str(Path("items").resolve()))
    command = "label items --label label --method kmeans --prefix 'my '"
    on_spark(f"{command} --out labelled")
    on_spark(f"{command} --out labelled")
    labelled = spark.read.format("delta").load(str(Path("labelled").resolve()))
    assert sorted(row["my prediction"] for row in labelled.collect()) == list("AABB")
    commit = json.loads(Path("labelled/_delta_log/00000000000000000001.json").read_text().splitlines()[0])
    assert json.loads(commit["commitInfo"]["userMetadata"])["fewlabel"]["seeds"] == {"A": 1, "B": 1}
    assert "--overwrite" in on_spark.refuses(f"{LABEL} --out items")


def test_catalogue_tables_in_and_out(on_spark, spark):
    spark.read.parquet("in.parquet").write.saveAsTable("default.shop_items")
    on_spark("label default.shop_items --label label --method kmeans --out table:shop_labelled")
    assert sorted(row.prediction for row in spark.table("shop_labelled").collect()) == list("AABB")
    assert "--overwrite" in on_spark.refuses(f"{LABEL} --out default.shop_items")
    assert "If it is a file" in on_spark.refuses(f"{LABEL} --out labelled.cvs")


def test_the_local_engine_names_the_remedy_for_delta(local):
    assert "--engine spark" in local.refuses(f"{LABEL} --out labelled")


def test_a_missing_or_damaged_input_is_named(shell):
    Path("cut.parquet").write_bytes(Path("in.parquet").read_bytes()[:-20])
    assert "There is no file" in shell.refuses("label none.parquet --label label --out out.csv")
    assert "Export it again" in shell.refuses("label cut.parquet --label label --out out.csv")
