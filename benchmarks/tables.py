"""Real tables through the command line on both engines, and the speed of stored models."""

import io
import json
from contextlib import redirect_stdout
from pathlib import Path

import numpy as np
import pandas as pd

import fewlabel
import fewlabel_spark
from datasets import SCRATCH, few_labels, mnist1m
from fewlabel_jobs import cli
from harness import accuracy, main, timed
from preparation import mixed_rows
from scale import python_peaks

SENTENCE_MODEL = "sentence-transformers/all-MiniLM-L6-v2"


def on_both_engines(name: str, table: pd.DataFrame, label: str, suffix: str, *flags: str) -> None:
    """With all but 5 labels of each class blanked."""
    fewlabel_spark.start_session(jars=[])
    truth = table[label].astype(str).to_numpy()
    labels, path, out = few_labels(truth, 5), SCRATCH / f"table.{suffix}", SCRATCH / "labelled.parquet"
    blanked = table.assign(**{label: np.where(labels < 0, None, truth)})
    SCRATCH.mkdir(exist_ok=True)
    (blanked.to_csv if suffix == "csv" else blanked.to_parquet)(path, index=False)
    cells, predictions = [name], []
    for engine in ("local", "spark"):
        with redirect_stdout(io.StringIO()) as said:
            cli.run(
                [
                    "label",
                    str(path),
                    "--label",
                    label,
                    "--out",
                    str(out),
                    "--overwrite",
                    "--json",
                    "--engine",
                    engine,
                    *flags,
                ]
            )
        cells.append(f"{sum(json.loads(said.getvalue())['seconds'].values()):.1f} s")
        predictions.append(pd.read_parquet(out).prediction.to_numpy())
    cells += [f"{accuracy(predictions[0], labels, truth):.1%}", f"{np.mean(np.equal(*predictions)):.2%}"]
    print("|", " | ".join(cells), "|", flush=True)


def real(data: Path) -> None:
    as_published = {"dtype": str, "keep_default_na": False}
    on_both_engines("bank.csv", pd.read_csv(data / "bank.csv", sep=";", **as_published), "y", "csv")
    on_both_engines("penguins.csv", pd.read_csv(data / "penguins.csv", **as_published), "Species", "csv")
    for name in ("adult", "mushroom", "kdd99"):
        on_both_engines(name, pd.read_parquet(data / f"{name}.parquet"), "truth", "parquet")
    on_both_engines("banking77 text", _questions(data), "truth", "parquet")


def embedded(data: Path) -> None:
    on_both_engines(
        "banking77 text, `--embed`", _questions(data), "truth", "parquet", "--embed", SENTENCE_MODEL
    )


def _questions(data: Path) -> pd.DataFrame:
    return pd.read_parquet(data / "banking77.parquet", columns=["text", "truth"])


def predict(data: Path) -> None:
    X, truth = mnist1m(data)
    new = X + np.random.default_rng(0).standard_normal(X.shape, np.float32) * np.float32(0.1 * X.std())
    for method in ("propagation", "auto"):
        fewlabel.create(method).fit(X[:20_000], few_labels(truth[:20_000], 100)).predict(new[:20_000])
        fit, model = timed(lambda method=method: fewlabel.create(method).fit(X, few_labels(truth, 100)))
        model.save(SCRATCH / "model")
        loaded = fewlabel.load(SCRATCH / "model")
        many, one = (
            timed(lambda rows=rows, loaded=loaded: loaded.predict(rows), n)[0]
            for rows, n in ((new, 1), (new[:1], 20))
        )
        print(f"| `{method}` | {fit:.1f} s | {many:.1f} s | {1000 * one:.0f} ms |", flush=True)


def growth(data: Path) -> None:
    """Reading and preparing mixed rows on Spark."""
    spark, path = fewlabel_spark.start_session(jars=[]), SCRATCH / "mixed.parquet"
    for count in (100_000, 1_000_000, 10_000_000):
        mixed_rows(data, count).to_parquet(path, index=False, row_group_size=100_000)
        rows = spark.read.parquet(str(path))

        def prepare(rows: object = rows) -> None:
            fewlabel_spark.TablePreparer().fit(rows).transform(rows).write.format("noop").mode(
                "append"
            ).save()

        with python_peaks() as peaks:
            seconds, _ = timed(prepare)
        print(f"| {count:,} | {seconds:.1f} s | {peaks['worker'] / 1e6:,.0f} MB |", flush=True)


if __name__ == "__main__":
    main(__doc__, real, embedded, predict, growth)
