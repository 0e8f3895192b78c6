"""What the benchmarks share: choosing works on the command line, timing them, and printing rows."""

import argparse
import gc
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np


def main(description: str | None, *works: Callable[[Path], None]) -> None:
    by_name = {work.__name__: work for work in works}
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--data", type=Path, required=True, help="the folder of benchmark sets")
    parser.add_argument("works", nargs="*", help=f"by default all of: {', '.join(by_name)}")
    options = parser.parse_args()
    for name in options.works or by_name:
        by_name[name](options.data)


def timed(work: Callable[[], Any], repeats: int = 1) -> tuple[float, Any]:
    """The least of that many times, and the last result."""
    seconds = []
    for _ in range(repeats):
        result = None
        gc.collect()
        start = time.perf_counter()
        result = work()
        seconds.append(time.perf_counter() - start)
    return min(seconds), result


def compare(work: str, peer: str, theirs: float, ours: float, quality: str = "") -> None:
    print(
        f"| {work} | {peer} | {theirs:.2f} s | {ours:.2f} s | {theirs / ours:.1f}× | {quality} |", flush=True
    )


def accuracy(predicted: Any, labels: np.ndarray, truth: np.ndarray) -> float:
    """Over the rows that are not seeds."""
    return float((np.asarray(predicted) == truth)[labels < 0].mean())


class Recall:
    """The share of the true 10 neighbours in any lists, on a fixed sample of rows."""

    def __init__(self, features: np.ndarray) -> None:
        from sklearn.neighbors import NearestNeighbors

        self.rows = np.random.default_rng(1).choice(len(features), 2000, replace=False)
        self.features = features
        self.reach = NearestNeighbors(n_neighbors=11).fit(features).kneighbors(features[self.rows])[0][:, -1:]

    def __call__(self, lists: np.ndarray) -> float:
        """The lists may hold the row itself, which does not count."""
        own = lists[self.rows]
        distances = np.linalg.norm(self.features[own] - self.features[self.rows, None], axis=2)
        return float(
            ((distances <= self.reach * (1 + 1e-4)) & (own != self.rows[:, None]) & (own >= 0))
            .sum(axis=1)
            .clip(max=10)
            .mean()
            / 10
        )
