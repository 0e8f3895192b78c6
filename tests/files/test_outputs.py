import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from fewlabel.core.errors import FewlabelError
from fewlabel_jobs import files

TABLE = pa.table({"a": ["x", "y"], "b": ["1", None]})
NAMES = ["t.csv", "t.tsv.zst", "t.jsonl.bz2", "t.xlsx", "t.parquet"]


def test_a_suffix_names_the_format():
    assert list(map(files.format_of, NAMES)) == ["csv", "tsv", "jsonl", "xlsx", "parquet"]
    assert files.format_of("s3://lake.example/ITEMS.Parquet/") == "parquet"
    assert files.format_of("lake.d/items") is files.format_of("items_v1.2") is None


@pytest.mark.parametrize(
    ("name", "message"), [("t.xls", "Save it as .xlsx"), ("t.xlsx.gz", "only text"), ("t.gz", "Use .csv")]
)
def test_other_suffixes_are_refused(name, message):
    with pytest.raises(FewlabelError, match=message):
        files.format_of(name)


@pytest.mark.parametrize("name", NAMES)
def test_a_failed_write_leaves_the_old_file_whole(tmp_path, name):
    def failing():
        yield from TABLE.to_batches()
        raise FewlabelError("stopped")

    path = tmp_path / "new" / name
    files.write(TABLE.to_reader(), path)
    with pytest.raises(FewlabelError, match="stopped"):
        files.write(pa.RecordBatchReader.from_batches(TABLE.schema, failing()), path)
    assert files.read(path).table == TABLE
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.parametrize("name", NAMES)
def test_a_file_is_ours_until_somebody_saves_it(tmp_path, name):
    path = tmp_path / name
    assert not files.written_by_fewlabel(path)
    files.write(TABLE.to_reader(), path)
    assert files.written_by_fewlabel(path)
    path.write_bytes(path.read_bytes())
    assert not files.written_by_fewlabel(path)


def test_replacing_keeps_permissions_and_links(tmp_path):
    target, link = tmp_path / "private.csv", tmp_path / "link.csv"
    target.touch(0o600)
    link.symlink_to(target)
    files.write(TABLE.to_reader(), link)
    assert (target.read_text(), target.stat().st_mode & 0o777) == ("a,b\nx,1\ny,\n", 0o600)


def test_a_parquet_folder_is_read_and_never_replaced(tmp_path):
    folder = tmp_path / "t.parquet"
    folder.mkdir()
    (folder / "_SUCCESS").touch()
    for part in range(2):
        pq.write_table(TABLE[part : part + 1], folder / f"part-{part}.parquet")
    assert files.read(folder).table == TABLE
    with pytest.raises(FewlabelError, match="is a folder"):
        files.write(TABLE.to_reader(), folder)
