"""Inputs that are hard on tools of this kind, each timed through Python, a Spark estimator and the command.

Unless its name says otherwise, an input has 100,000 rows, 64 columns and 10 classes with 5 seeds each.
"""

import shutil
import subprocess
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from scipy import sparse

import fewlabel
import fewlabel_spark
from datasets import SCRATCH, clumps, few_labels
from harness import main, timed
from submit import BIN

ROWS = 100_000
METHODS = ("kmeans", "propagation", "mst", "auto")


class Shape(NamedTuple):
    X: Any
    truth: np.ndarray
    edges: pd.DataFrame | None = None
    ids: Callable[[np.ndarray], Any] = np.asarray
    files: int = 1


def shapes(data: Path) -> Iterator[tuple[str, Shape]]:
    random, (X, truth) = np.random.default_rng(0), clumps(ROWS, 64, 10)
    yield "plain", Shape(X, truth)
    yield "500 classes", Shape(*clumps(ROWS, 64, 500))
    for width in (768, 1536, 2):
        yield f"{width:,} columns", Shape(*clumps(ROWS, width, 10))
    yield "sparse: 30 of 2¹⁸ columns", Shape(_words(truth), truth)
    kdd = pd.read_parquet(data / "kdd99.parquet")
    encoded = fewlabel.TablePreparer().fit_transform(kdd.drop(columns=["id", "truth"]))
    yield "kdd99: 494,021 rows", Shape(encoded, pd.factorize(kdd.truth)[0])
    skin = pd.read_parquet(data / "skin.parquet")
    yield (
        "skin: 245,057 rows",
        Shape(skin[["red", "green", "blue"]].to_numpy(np.float32), pd.factorize(skin.truth)[0]),
    )
    yield "far-apart clusters", Shape(*clumps(ROWS, 64, 10, spread=1e5))
    huge = np.where(random.random(ROWS) < 0.95, 0, truth)
    yield "one cluster of 95%", Shape(np.where((huge == 0)[:, None], clumps(ROWS, 64, 1)[0], X), huge)
    ends = {"src": np.arange(5 * ROWS) % ROWS, "dst": (random.zipf(1.5, 5 * ROWS) - 1) % ROWS}
    yield "500,000 edges, mostly to hubs", Shape(None, truth, pd.DataFrame(ends))
    yield "string ids", Shape(X, truth, ids=lambda numbers: [f"item-{number:024x}" for number in numbers])
    yield "sorted by class", Shape(X[np.argsort(truth)], np.sort(truth))
    yield "2,000 small files", Shape(X, truth, files=2000)


def _words(truth: np.ndarray) -> sparse.csr_array:
    """Counts of 30 words in each row: half are common to all classes, and half are the class's own."""
    words = np.random.default_rng(0).zipf(1.2, (len(truth), 30))
    words[:, 15:] += 20_000 * (truth[:, None] + 1)
    entries = np.ones(words.size, np.float32), (np.arange(len(truth)).repeat(30), words.ravel() % 2**18)
    return sparse.csr_array(entries, (len(truth), 2**18))


def _column(X: Any) -> pa.Array:
    """Sparse rows are laid out as Spark's own vectors are."""
    if not sparse.issparse(X):
        return pa.FixedSizeListArray.from_arrays(X.ravel(), X.shape[1])
    count, lists = X.shape[0], (X.indices.astype(np.int32), X.data.astype(np.float64))
    parts = [np.zeros(count, np.int8), np.full(count, X.shape[1], np.int32)]
    parts += [pa.ListArray.from_arrays(X.indptr.astype(np.int32), own) for own in lists]
    return pa.StructArray.from_arrays(parts, ["type", "size", "indices", "values"])


def _written(shape: Shape, labels: np.ndarray) -> Path:
    columns = {"id": shape.ids(np.arange(len(labels))), "label": pa.array(labels, mask=labels < 0)}
    table = pa.table(columns if shape.X is None else columns | {"features": _column(shape.X)})
    folder, size = SCRATCH / "shape.parquet", -(-len(table) // shape.files)
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    for at in range(shape.files):
        part = table.slice(at * size, size)
        pq.write_table(part, folder / f"{at:05}.parquet", row_group_size=10_000, use_dictionary=False)
    if shape.edges is not None:
        shape.edges.to_parquet(SCRATCH / "edges.parquet")
    return folder


def _in_python(shape: Shape, labels: np.ndarray, method: str) -> str:
    if method == "kmeans" and shape.X is None:
        return ""
    return f"{timed(lambda: fewlabel.create(method).fit(shape.X, labels, edges=shape.edges))[0]:.1f}"


def python(data: Path) -> None:
    for at, (name, shape) in enumerate(shapes(data)):
        labels = few_labels(shape.truth, 5)
        for _ in range(1 if at else 2):
            seconds = [_in_python(shape, labels, method) for method in METHODS]
        print("|", name, "|", " | ".join(seconds), "|", flush=True)


def tables(data: Path) -> None:
    """`propagation` from Parquet: the Spark estimator in a running session, and the whole command."""
    spark, edges = fewlabel_spark.start_session(jars=[]), SCRATCH / "edges.parquet"

    def estimator(table: Path, has_edges: bool) -> None:
        given = spark.read.parquet(str(edges)) if has_edges else None
        fewlabel_spark.LabelPropagation(idCol="id").fit_transform(spark.read.parquet(str(table)), given)

    def command(table: Path, has_edges: bool) -> None:
        flags = ["--id", "id", "--label", "label", "--method", "propagation", *["--edges", edges] * has_edges]
        out = ["--keep", "id", "--out", SCRATCH / "shape_out.parquet", "--overwrite", "--engine", "local"]
        subprocess.run([BIN / "fewlabel", "label", table, *flags, *out], check=True, capture_output=True)

    for at, (name, shape) in enumerate(shapes(data)):
        given = _written(shape, few_labels(shape.truth, 5)), shape.edges is not None
        seconds = [
            timed(lambda way=way, given=given: way(*given), 1 if at else 2)[0] for way in (estimator, command)
        ]
        print(f"| {name} | {seconds[0]:.1f} | {seconds[1]:.1f} |", flush=True)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    main(__doc__, python, tables)
