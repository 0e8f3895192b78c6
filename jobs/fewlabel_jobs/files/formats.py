"""What a path's suffixes say about its content."""

from pathlib import PurePath

from fewlabel.core.errors import FewlabelError

_FORMATS = {
    ".csv": "csv",
    ".tsv": "tsv",
    ".tab": "tsv",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".xlsx": "xlsx",
    ".parquet": "parquet",
    ".pq": "parquet",
}
_COMPRESSIONS = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd"}
_REMEDIES = {
    **dict.fromkeys([".xls", ".xlsm", ".xlsb", ".ods", ".numbers"], "Save it as .xlsx or .csv."),
    **dict.fromkeys([".zip", ".xz", ".7z", ".tar"], "Unpack it, or compress it as .gz, .bz2 or .zst."),
    ".json": "If it has one object on each line, name it .jsonl.",
    ".txt": "If it is a table, name it .csv or .tsv.",
}


def compression_of(path: str | PurePath) -> str | None:
    return _COMPRESSIONS.get(PurePath(path).suffix.lower())


def format_of(path: str | PurePath) -> str | None:
    """One of csv, tsv, jsonl, xlsx and parquet; None for a path with no suffix, which is a Delta table."""
    compressed = compression_of(path) is not None
    suffix = PurePath(PurePath(path).stem if compressed else path).suffix.lower()
    is_part_of_name = not suffix[1:2].isalpha()  # as in "items_v1.2" and "items.2024-01"
    if not compressed and (is_part_of_name or suffix == ".delta"):
        return None
    if suffix not in _FORMATS:
        usual = "Use .csv, .tsv, .jsonl, .xlsx or .parquet, or no suffix for a Delta table."
        raise FewlabelError(f'The format of "{path}" is not supported. {_REMEDIES.get(suffix, usual)}')
    if compressed and _FORMATS[suffix] in ("xlsx", "parquet"):
        raise FewlabelError(f'"{path}" cannot be compressed, as only text files can. Use plain {suffix}.')
    return _FORMATS[suffix]


def is_file_suffix(name: str) -> bool:
    """Whether the name ends as files do, whether or not their format is supported."""
    return PurePath(name).suffix.lower() in {*_FORMATS, *_COMPRESSIONS, *_REMEDIES, ".delta"}
