"""Free text through a pretrained sentence model."""

import threading
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, Self

import numpy as np
import pyarrow as pa

from fewlabel.core.errors import FewlabelError
from fewlabel.features.cells import TEXT, once_each, tidy
from fewlabel.features.encoder import Encoder, scale_to
from fewlabel.features.profiles import Sample

BATCH_SIZE = 64
_TEXTS_FOR_SCALE = 128
_one_at_a_time = threading.Lock()  # a tokenizer cannot be shared between threads, and torch has its own


@dataclass(frozen=True, eq=False)
class EmbeddedText(Encoder):
    model: str
    dimensions: int
    scale: float

    @classmethod
    def fit(cls, sample: Sample, model: str, variance: float) -> Self:
        if (folder := Path(model).expanduser()).is_dir():
            model = str(folder.resolve())  # executors and later runs start in other folders
        vectors = _embed(model, sample.distinct[:_TEXTS_FOR_SCALE].cast(TEXT).to_pylist())
        return cls(sample.name, "text", model, vectors.shape[1], scale_to(variance, vectors))

    @property
    def width(self) -> int:
        return self.dimensions

    def fill(self, column: pa.ChunkedArray, out: np.ndarray) -> None:
        out[:] = once_each(self.plain_cells(column).cast(TEXT), self._features)

    def _features(self, texts: pa.Array) -> np.ndarray:
        features = np.zeros((len(texts), self.dimensions), np.float32)
        written = np.asarray(tidy(texts).is_valid())
        if written.any():
            features[written] = self.scale * _embed(self.model, texts.filter(written).to_pylist())
        return features


def _embed(model: str, texts: list[str]) -> np.ndarray:
    with _one_at_a_time:
        return _load(model).encode(
            texts, batch_size=BATCH_SIZE, normalize_embeddings=True, show_progress_bar=False
        )


@cache
def _load(model: str) -> Any:
    try:
        from sentence_transformers import SentenceTransformer
        from transformers.utils.logging import disable_progress_bar
    except ImportError:
        raise FewlabelError(
            "--embed needs a package that is not installed. "
            "Run, on any executors too: pip install sentence-transformers"
        ) from None
    disable_progress_bar()
    try:
        return SentenceTransformer(model)
    except (OSError, ValueError) as error:
        cause = str(error).strip().partition("\n")[0]
        raise FewlabelError(
            f'Cannot load the sentence model "{model}" ({cause}). Give --embed a folder that holds a model, '
            "or a hub name such as sentence-transformers/all-MiniLM-L6-v2."
        ) from None
