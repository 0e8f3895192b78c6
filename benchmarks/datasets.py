"""The inputs of the benchmarks, read from `--data DIR` or generated from a fixed seed."""

import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

SCRATCH = Path(tempfile.gettempdir()) / "fewlabel-benchmarks"


def vectors(data: Path, name: str) -> tuple[np.ndarray, np.ndarray]:
    """The `features` and `truth` columns of a set."""
    table = pq.read_table(data / f"{name}.parquet", columns=["features", "truth"])
    values = table["features"].combine_chunks().flatten().to_numpy()
    return values.reshape(len(table), -1).astype(np.float32), table["truth"].to_numpy()


def mnist1m(data: Path) -> tuple[np.ndarray, np.ndarray]:
    """A million of mnist's images shifted by up to 2 × 1 pixels, on their top 64 principal components."""
    cached = SCRATCH / "mnist1m.npz"
    if not cached.exists():
        pixels, truth = vectors(data, "mnist")
        framed = np.pad(pixels.reshape(-1, 28, 28), [(0, 0), (1, 1), (2, 2)])
        shifts = [framed[:, dy : dy + 28, dx : dx + 28] for dx in range(5) for dy in range(3)]
        sample = np.vstack([images[at::15].reshape(-1, 784) for at, images in enumerate(shifts)])
        axes = np.linalg.eigh(np.cov(sample.T))[1][:, :-65:-1].astype(np.float32)
        projected = np.vstack([(images.reshape(-1, 784) - sample.mean(axis=0)) @ axes for images in shifts])
        kept = np.random.default_rng(0).permutation(len(projected))[:1_000_000]
        SCRATCH.mkdir(exist_ok=True)
        np.savez(cached, features=projected[kept], truth=np.tile(truth, 15)[kept].astype(np.int64))
    with np.load(cached) as stored:
        return stored["features"], stored["truth"]


def clumps(rows: int, width: int, classes: int, spread: float = 3.0) -> tuple[np.ndarray, np.ndarray]:
    """Each class is a Gaussian of at most 8 dimensions, turned and placed at random, with a little noise."""
    random = np.random.default_rng(0)
    truth = random.integers(classes, size=rows)
    features = random.standard_normal((rows, width), np.float32) * np.float32(0.05)
    for code in range(classes):
        members = np.flatnonzero(truth == code)
        axes = random.standard_normal((min(8, width), width), np.float32) / np.float32(np.sqrt(width))
        center = random.standard_normal(width, np.float32) * np.float32(spread / np.sqrt(width))
        features[members] += random.standard_normal((len(members), len(axes)), np.float32) @ axes + center
    return features, truth


def cloud(rows: int, width: int, classes: int) -> tuple[np.ndarray, np.ndarray]:
    """One clump, cut into wedges. No gap parts the classes, so a solver has to work for its labels."""
    features, _ = clumps(rows, width, 1, spread=0)
    directions = np.random.default_rng(1).standard_normal((width, classes), np.float32)
    return features, (features @ directions).argmax(axis=1)


def few_labels(truth: np.ndarray, per_class: int) -> np.ndarray:
    """Class numbers with all but `per_class` of each blanked to −1."""
    random, codes = np.random.default_rng(0), np.unique(truth, return_inverse=True)[1]
    labels = np.full(len(truth), -1)
    for code in range(codes.max() + 1):
        labels[random.permutation(np.flatnonzero(codes == code))[:per_class]] = code
    return labels


def as_parquet(name: str, features: np.ndarray, labels: np.ndarray, truth: np.ndarray) -> Path:
    """A table of id, features, label and truth, in row groups that Spark can split."""
    SCRATCH.mkdir(exist_ok=True)
    column = pa.FixedSizeListArray.from_arrays(features.ravel(), features.shape[1])
    table = {"id": np.arange(len(truth)), "features": column, "label": pa.array(labels, mask=labels < 0)}
    path = SCRATCH / f"{name}.parquet"
    pq.write_table(pa.table({**table, "truth": truth}), path, row_group_size=62_500, use_dictionary=False)
    return path
