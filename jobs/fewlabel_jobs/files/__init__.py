"""Local files in and out: CSV, TSV, JSON Lines, xlsx and Parquet, with every cell as it was."""

from fewlabel_jobs.files.access import read, write
from fewlabel_jobs.files.formats import format_of
from fewlabel_jobs.files.stamp import written_by_fewlabel
from fewlabel_jobs.files.table import Dialect, LocalTable

__all__ = ["Dialect", "LocalTable", "format_of", "read", "write", "written_by_fewlabel"]
