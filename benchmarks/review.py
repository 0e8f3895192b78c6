"""The review loop, with `truth` standing in for the person: suggestions, audits and updates."""

import shutil
import subprocess
import warnings
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import cross_val_predict
from sklearn.preprocessing import StandardScaler

import fewlabel
from accuracy import SETS, formatted, prepared, show, with_mean, with_slips
from datasets import SCRATCH, as_parquet, few_labels, mnist1m
from harness import accuracy, main, timed
from in_memory import neighbor_weights
from submit import BIN

ROUNDS, UPDATES, DRAWS = 5, 10, 2


def _over_suite(data: Path, title: str, measure: Callable[..., dict[str, float]]) -> None:
    """`measure(features, truth, draws)`, where `draws(budget)` gives the labels of the fixed draws."""
    found = {}
    for name in SETS.split():
        X, truth, ids = prepared(data, name)
        seeds = pd.read_parquet(data / f"{name}.seeds.parquet").query(f"draw < {DRAWS}")
        draws = {
            budget: [np.where(ids.isin(own["id"]), truth, -1) for _, own in rows.groupby("draw")]
            for budget, rows in seeds.groupby("budget")
        }
        found[name] = measure(X, truth, draws)
    show(title, formatted(with_mean(100 * pd.DataFrame(found).T)))


def _by_auto(X: np.ndarray, labels: np.ndarray, truth: np.ndarray) -> float:
    return accuracy(fewlabel.AutoLabeller().fit(X, labels).transduction_, labels, truth)


def _active_learner(X: np.ndarray, truth: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, float]:
    """Uncertainty sampling over Laplace learning. It needs a seed of each class to start."""
    from graphlearning import active_learning, ssl

    seeds = np.flatnonzero(labels >= 0)
    model = ssl.laplace(neighbor_weights(X))
    learner = active_learning.active_learner(model, active_learning.unc_sampling, seeds, truth[seeds])
    for _ in range(ROUNDS - 1):
        asked = learner.select_queries(batch_size=len(seeds))
        learner.update(asked, truth[asked])
    labels = np.where(np.isin(np.arange(len(truth)), learner.labeled_ind), truth, -1)
    return labels, accuracy(model.predict(), labels, truth)


def suggest(data: Path) -> None:
    def measure(X: np.ndarray, truth: np.ndarray, draws: dict) -> dict[str, float]:
        labels = np.full(len(truth), -1)
        for _ in range(ROUNDS):
            asked = fewlabel.suggest(X, labels, int(truth.max()) + 1).row
            labels[asked] = truth[asked]
        theirs, their_accuracy = _active_learner(X, truth, draws["1"][0])
        return {
            "`suggest`, 5 K": _by_auto(X, labels, truth),
            "GraphLearning, 5 K": their_accuracy,
            "Its labels, with `auto`": _by_auto(X, theirs, truth),
        }

    _over_suite(data, "Accuracy. accuracy.py gives that of 10 K random labels.", measure)


def audit(data: Path) -> None:
    from cleanlab.rank import get_label_quality_scores

    def areas(X: np.ndarray, truth: np.ndarray, labels: np.ndarray) -> list[float]:
        found = fewlabel.audit(X, labels).sort_values("row")
        given, is_wrong = labels[found.row], (labels != truth)[found.row]
        learner, scaled = LogisticRegression(max_iter=1000), StandardScaler().fit(X).transform(X[found.row])
        chances = (
            cross_val_predict(learner, own, given, method="predict_proba") for own in (scaled, X[found.row])
        )
        scores = [found.suspicion, *(-get_label_quality_scores(given, own) for own in chances)]
        return [roc_auc_score(is_wrong, own) for own in scores]

    def measure(X: np.ndarray, truth: np.ndarray, draws: dict) -> dict[str, float]:
        found = [areas(X, truth, with_slips(labels, draw)) for draw, labels in enumerate(draws["10"])]
        return dict(
            zip(["`audit`", "cleanlab, standardised", "cleanlab, as given"], np.mean(found, 0), strict=True)
        )

    _over_suite(data, "AUC × 100 for wrong seeds", measure)


def update(data: Path) -> None:
    """Each update is given the whole table, and is compared with a whole fit to it."""
    X, truth = mnist1m(data)
    first, step = few_labels(truth[:900_000], 100), len(X) // 100
    start, more = (
        np.r_[first, np.full(len(X) - len(first), -1)],
        np.random.default_rng(1).permutation(900_000),
    )

    def table(rows: int, labels: int) -> tuple[np.ndarray, np.ndarray]:
        y, added = start.copy(), more[: 100 * labels]
        y[added] = truth[added]
        return X[: 900_000 + step * rows], y[: 900_000 + step * rows]

    for method in ("auto", "propagation"):
        fewlabel.create(method).fit(X[:20_000], few_labels(truth[:20_000], 10)).update(X[:21_000])
        fewlabel.create(method).fit(*table(0, 0)).save(SCRATCH / "model")
        for name, steps in {"1% new rows": (1, 0), "100 new labels": (0, 1)}.items():
            model, seconds = fewlabel.load(SCRATCH / "model"), []
            for count in range(1, UPDATES + 1):
                given = table(steps[0] * count, steps[1] * count)
                seconds.append(timed(lambda model=model, given=given: model.update(*given))[0])
                if count in (1, UPDATES):
                    whole, fitted = timed(
                        lambda method=method, given=given: fewlabel.create(method).fit(*given)
                    )
                    agreement = (fitted.transduction_ == model.transduction_).mean()
                    cells = f"{np.mean(seconds):.1f} s | {whole:.1f} s | {np.mean(seconds) / whole:.2f}"
                    print(f"| `{method}` | {name} | {count} | {cells} | {agreement:.1%} |", flush=True)


def commands(data: Path) -> None:
    """Whole processes on mnist1m. The update brings 1% new rows, a few of them seeds."""
    X, truth = mnist1m(data)
    labels, model, out = few_labels(truth, 100), SCRATCH / "model", SCRATCH / "out.parquet"
    shutil.rmtree(model, ignore_errors=True)
    old, new = (
        as_parquet(f"first{rows}", X[:rows], labels[:rows], truth[:rows]) for rows in (990_000, len(X))
    )
    columns = ["--id", "id", "--label", "label", "--features", "features"]
    for line in (
        ["label", old, *columns, "--model", model],
        ["update", model, new],
        ["suggest", new, *columns],
        ["audit", new, *columns],
    ):
        line = [BIN / "fewlabel", *line, "--keep", "id", "--out", out, "--overwrite"]
        seconds, _ = timed(lambda line=line: subprocess.run(line, check=True, capture_output=True))
        print(f"| `{line[1]}` | {seconds:.1f} s |", flush=True)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    main(__doc__, suggest, audit, update, commands)
