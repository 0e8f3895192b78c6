"""The core jobs in memory, each beside its fastest peer. Both sides compile on a small input first."""

import multiprocessing
import subprocess
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse

import fewlabel
from datasets import SCRATCH, few_labels, mnist1m, vectors
from harness import Recall, accuracy, compare, main, timed

WARM_UP = 20_000


def kmeans(data: Path) -> None:
    from sklearn.cluster import KMeans

    X, _ = mnist1m(data)
    ours, theirs = (
        kind(n_clusters=100, init=X[:100], n_init=1, max_iter=20, tol=0) for kind in (fewlabel.KMeans, KMeans)
    )
    (our_time, _), (their_time, _) = (timed(lambda model=model: model.fit(X), 3) for model in (ours, theirs))
    quality = f"cost {ours.inertia_ / theirs.inertia_:.4f} of theirs"
    compare("`kmeans`, mnist1m, K = 100, 20 iterations", "scikit-learn", their_time, our_time, quality)


def descent(X: np.ndarray, n_neighbors: int = 11) -> tuple[np.ndarray, np.ndarray]:
    from pynndescent import NNDescent

    return NNDescent(X, n_neighbors=n_neighbors, n_jobs=-1, low_memory=True).neighbor_graph


def inverted_lists(X: np.ndarray, recall: Recall) -> tuple[float, float]:
    """faiss with the fewest probes that reach the target. Finding that number is not counted."""
    import faiss

    def built() -> faiss.Index:
        index = faiss.index_factory(X.shape[1], f"IVF{2 * int(len(X) ** 0.5)},Flat")
        index.cp.niter, index.cp.max_points_per_centroid = 5, 40
        index.train(X)
        index.add(X)
        return index

    building, index = timed(built)
    lists = np.zeros((len(X), 11), np.int64)
    while recall(lists) < 0.95:
        index.nprobe += 1
        lists[recall.rows] = index.search(X[recall.rows], 11)[1]
    return building + timed(lambda: index.search(X, 11))[0], recall(lists)


def neighbours(data: Path) -> None:
    for name, (X, _) in (("mnist1m", mnist1m(data)), ("mnist", vectors(data, "mnist"))):
        recall, work = Recall(X), f"10 neighbours, {name}"
        fewlabel.nearest_neighbors(X[:WARM_UP]), descent(X[:WARM_UP])
        our_time, (ours, _) = timed(lambda X=X: fewlabel.nearest_neighbors(X), 2)
        for width in range(11, 30):  # the shortest lists that reach the target
            their_time, (theirs, _) = timed(lambda X=X, width=width: descent(X, width))
            if recall(theirs) >= 0.95:
                break
        compare(
            work,
            "pynndescent",
            their_time,
            our_time,
            f"recall {recall(ours):.3f}, theirs {recall(theirs):.3f}",
        )
        their_time, theirs = inverted_lists(X, recall)
        compare(work, "faiss IVF", their_time, our_time, f"theirs {theirs:.3f}")


def neighbor_weights(X: np.ndarray) -> sparse.csr_matrix:
    import graphlearning

    return sparse.csr_matrix(graphlearning.weightmatrix.knn(None, 10, knn_data=descent(X)))


def laplace(X: np.ndarray, labels: np.ndarray) -> np.ndarray:
    import graphlearning

    seeds = np.flatnonzero(labels >= 0)
    return graphlearning.ssl.laplace(neighbor_weights(X)).fit_predict(seeds, labels[seeds])


def propagation(X: np.ndarray, labels: np.ndarray) -> np.ndarray:
    return fewlabel.LabelPropagation().fit(X, labels).transduction_


def _labelled(data: Path, side: str) -> tuple[float, float, float]:
    label = {"laplace": laplace, "propagation": propagation}[side]
    X, truth = mnist1m(data)
    labels = few_labels(truth, 100)
    label(X[:WARM_UP], few_labels(truth[:WARM_UP], 100))
    seconds, predicted = timed(lambda: label(X, labels))
    return seconds, accuracy(predicted, labels, truth), _peak_gigabytes()


def _peak_gigabytes() -> float:
    """Of this process alone: `ru_maxrss` would start from its parent's."""
    return int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) / 2**20


@cache
def in_own_process(data: Path, side: str) -> tuple[float, float, float]:
    """Seconds, accuracy, and the peak memory in GB."""
    mnist1m(data)
    with ProcessPoolExecutor(1, multiprocessing.get_context("forkserver")) as process:
        return process.submit(_labelled, data, side).result()


def labels(data: Path) -> None:
    ours, theirs = in_own_process(data, "propagation"), in_own_process(data, "laplace")
    quality = f"{ours[1]:.1%} in {ours[2]:.1f} GB, theirs {theirs[1]:.1%} in {theirs[2]:.1f} GB"
    compare("Vectors to labels, mnist1m", "pynndescent and GraphLearning", theirs[0], ours[0], quality)


def poisson(data: Path) -> None:
    import graphlearning

    X, truth = mnist1m(data)
    labels, ours = few_labels(truth, 100), fewlabel.PoissonLearning()
    neighbor_weights(X[:WARM_UP]), ours.fit(X[:WARM_UP], few_labels(truth[:WARM_UP], 100))
    their_search, graph = timed(lambda: neighbor_weights(X))
    seeds, theirs = np.flatnonzero(labels >= 0), graphlearning.ssl.poisson(graph)
    their_solve, predicted = timed(lambda: theirs.fit_predict(seeds, labels[seeds]))
    whole, _ = timed(lambda: ours.fit(X, labels))
    search = ours.summary_["seconds"]["neighbours"] + ours.summary_["seconds"]["graph"]
    our_accuracy = accuracy(ours.transduction_, labels, truth)
    quality = f"{our_accuracy:.1%}, theirs {accuracy(predicted, labels, truth):.1%}"
    compare("`poisson` from the graph, mnist1m", "GraphLearning", their_solve, whole - search, quality)
    compare("`poisson` from the vectors", "pynndescent and GraphLearning", their_search + their_solve, whole)


def auto(data: Path) -> None:
    for name, rows, per_class in (("mnist", vectors(data, "mnist"), 10), ("mnist1m", mnist1m(data), 100)):
        ours, plain = (_fitted(method, *rows, per_class) for method in ("auto", "propagation"))
        compare(
            f"`auto`, {name}",
            "our `propagation`",
            plain[0],
            ours[0],
            f"{ours[1]:.1%}, against {plain[1]:.1%}",
        )


def _fitted(method: str, X: np.ndarray, truth: np.ndarray, per_class: int) -> tuple[float, float]:
    labels, model = few_labels(truth, per_class), fewlabel.create(method)
    model.fit(X[:WARM_UP], few_labels(truth[:WARM_UP], per_class))
    return timed(lambda: model.fit(X, labels))[0], accuracy(model.transduction_, labels, truth)


def mst(data: Path) -> None:
    import quitefastmst

    X, _ = mnist1m(data)
    low = np.random.default_rng(0).standard_normal((1_000_000, 3), np.float32)
    for name, rows, modes in (("70,000 × 64", X[:70_000], (True, False)), ("1,000,000 × 3", low, (True,))):
        their_time, _ = timed(lambda rows=rows: quitefastmst.mst_euclid(rows), 1 if rows is not low else 3)
        for exact in modes:
            our_time, _ = timed(
                lambda rows=rows, exact=exact: fewlabel.SpanningTree(exact=exact).fit(rows), 3
            )
            compare(f"{'Exact' if exact else 'Default'} `mst`, {name}", "quitefastmst", their_time, our_time)


def command(data: Path) -> None:
    """The whole process on 2,000 rows, with nothing compiled yet, and again."""
    table = pd.read_csv(data / "bank.csv", sep=";").head(2000)
    table.loc[table.groupby("y").cumcount() >= 5, "y"] = None
    SCRATCH.mkdir(exist_ok=True)
    table.to_csv(SCRATCH / "small.csv", index=False)
    arguments = [
        "label",
        SCRATCH / "small.csv",
        "--label",
        "y",
        "--out",
        SCRATCH / "small_out.csv",
        "--overwrite",
    ]
    with tempfile.TemporaryDirectory() as cache:
        line = ["env", f"NUMBA_CACHE_DIR={cache}", Path(sys.executable).with_name("fewlabel"), *arguments]
        cold, warm = (
            timed(lambda: subprocess.run(line, check=True, capture_output=True), n)[0] for n in (1, 3)
        )
    print(f"| `fewlabel label`, 2,000 rows | | | {warm:.2f} s | | the first run ever takes {cold:.0f} s |")


if __name__ == "__main__":
    main(__doc__, kmeans, neighbours, labels, poisson, auto, mst, command)
