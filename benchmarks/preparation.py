"""Time reading and preparing a large mixed table, beside pandas with a ColumnTransformer.

    python benchmarks/preparation.py --data DIR

DIR holds adult.parquet. Its rows are drawn with replacement and given one more column, of distinct amounts.
"""

import argparse
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial, reduce
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import pyarrow as pa
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from fewlabel.features import Preparation, Profile, profile
from fewlabel_jobs import files

BLOCK_ROWS = 131_072


def mixed_rows(data: Path, rows: int) -> pd.DataFrame:
    adult = pd.read_parquet(data / "adult.parquet").drop(columns=["id", "truth"])
    amounts = np.random.default_rng(0).lognormal(5, 2, rows).round(4)
    return adult.sample(rows, replace=True, random_state=0).assign(amount=amounts)


def with_fewlabel(path: Path, threads: int) -> None:
    table = files.read(path).table
    blocks = [table.slice(start, BLOCK_ROWS) for start in range(0, len(table), BLOCK_ROWS)]
    with ThreadPoolExecutor(threads) as pool:
        preparation = Preparation.fit(reduce(Profile.merge, pool.map(profile, blocks)))
        list(pool.map(preparation.transform, blocks))


def with_pandas(path: Path) -> None:
    frame = pd.read_csv(path) if path.suffix == ".csv" else pd.read_parquet(path)
    numbers = make_pipeline(SimpleImputer(), StandardScaler())
    categories = OneHotEncoder(handle_unknown="ignore", dtype=np.float32)
    make_column_transformer(
        (numbers, make_column_selector(dtype_include="number")),
        (categories, make_column_selector(dtype_exclude="number")),
    ).fit_transform(frame)


def report(title: str, work: Callable[[], object], repeats: int = 2) -> None:
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        seconds.append(time.perf_counter() - start)
    print(f"{title:<42}{min(seconds):6.2f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder that holds adult.parquet")
    parser.add_argument("--rows", type=int, default=1_000_000)
    options = parser.parse_args()

    table = pa.Table.from_pandas(mixed_rows(options.data, options.rows), preserve_index=False)
    with TemporaryDirectory() as folder:
        for suffix in ("csv", "parquet"):
            path = Path(folder, f"mixed.{suffix}")
            report(f"{suffix}: write", lambda path=path: files.write(table.to_reader(BLOCK_ROWS), path), 1)
            report(f"{suffix}: pandas and ColumnTransformer", partial(with_pandas, path))
            report(f"{suffix}: fewlabel, 1 thread", partial(with_fewlabel, path, 1))
            report(f"{suffix}: fewlabel, 2 threads", partial(with_fewlabel, path, 2))

    numbers = np.random.default_rng(0).random(options.rows * 64, np.float32)
    vectors = pa.table({"vector": pa.FixedSizeListArray.from_arrays(numbers, 64)})
    report("64-number vectors: profile", partial(profile, vectors))
    report("64-number vectors: transform", partial(Preparation.fit(profile(vectors)).transform, vectors))


if __name__ == "__main__":
    main()
