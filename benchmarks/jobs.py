"""Whole jobs through spark-submit: their times, and their accuracy beside GraphLearning's on one graph."""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse

import fewlabel
from datasets import SCRATCH, as_parquet, few_labels, mnist1m, vectors
from harness import accuracy, main
from submit import submit


def laplace(weights: sparse.spmatrix, labels: np.ndarray) -> np.ndarray:
    import graphlearning

    seeds = np.flatnonzero(labels >= 0)
    return graphlearning.ssl.laplace(sparse.csr_matrix(weights)).fit_predict(seeds, labels[seeds])


def report(name: str, summary: dict, seconds: float, ours: float, theirs: float | None = None) -> None:
    beside = "" if theirs is None else f"{theirs:.2%}"
    method, engine = summary["method"], summary.get("graph_engine", "")
    print(f"| {name} | `{method}` | {engine} | {seconds:.0f} s | {ours:.2%} | {beside} |", flush=True)


def _on_vectors(
    name: str,
    X: np.ndarray,
    truth: np.ndarray,
    labels: np.ndarray,
    runs: list[tuple[str, str]],
    theirs: float | None = None,
) -> None:
    table = as_parquet(name, X, labels, truth)
    for method, engine in runs:
        seconds, summary, predicted = submit(
            table,
            "--features",
            "features",
            "--method",
            method,
            "--graph-engine",
            engine,
            spark=["--driver-memory", "6g"],
        )
        report(
            name,
            summary,
            seconds,
            accuracy(predicted, labels, truth),
            theirs if method == "propagation" else None,
        )


def mnist(data: Path) -> None:
    X, truth = vectors(data, "mnist")
    labels, (lists, distances) = few_labels(truth, 10), fewlabel.nearest_neighbors(X)
    local = np.exp(-4 * (distances / distances[:, -1:]) ** 2)
    weights = sparse.csr_matrix((local.ravel(), lists.ravel(), np.arange(len(X) + 1) * 10))
    theirs = accuracy(laplace((weights + weights.T) / 2, labels), labels, truth)
    _on_vectors(
        "mnist", X, truth, labels, [(method, "auto") for method in ("kmeans", "propagation", "mst")], theirs
    )


def citations(data: Path) -> None:
    """The standard 20 seeds of each class, scored on the standard test rows."""
    for name in ("cora", "pubmed"):
        nodes, edges = (
            pd.read_parquet(data / f"{name}.parquet").sort_values("id"),
            data / f"{name}.edges.parquet",
        )
        truth, is_test = pd.factorize(nodes.truth, sort=True)[0], (nodes.split == "test").to_numpy()
        labels = np.where(nodes.split == "train", truth, -1)
        SCRATCH.mkdir(exist_ok=True)
        pd.DataFrame(
            {"id": nodes.id, "label": pd.array(np.where(labels < 0, None, labels), "Int64")}
        ).to_parquet(SCRATCH / "nodes.parquet")
        ends = [
            np.searchsorted(nodes.id, ids)
            for ids in pd.read_parquet(edges, columns=["src", "dst"]).to_numpy().T
        ]
        weights = sparse.csr_matrix((np.ones(len(ends[0])), ends), (len(nodes),) * 2)
        theirs = laplace((weights + weights.T).sign(), labels)
        seconds, summary, ours = submit(
            SCRATCH / "nodes.parquet", "--method", "propagation", "--edges", edges
        )
        report(name, summary, seconds, (ours == truth)[is_test].mean(), (theirs == truth)[is_test].mean())


def graphframes_mnist(data: Path) -> None:
    X, truth = vectors(data, "mnist")
    _on_vectors(
        "mnist", X, truth, few_labels(truth, 10), [("propagation", "graphframes"), ("mst", "graphframes")]
    )


def graphframes_mnist1m(data: Path) -> None:
    X, truth = mnist1m(data)
    _on_vectors("mnist1m", X, truth, few_labels(truth, 100), [("propagation", "graphframes")])


if __name__ == "__main__":
    main(__doc__, mnist, citations, graphframes_mnist, graphframes_mnist1m)
