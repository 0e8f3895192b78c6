"""Free text with no pretrained model: latent semantic analysis of hashed character n-grams.

A text is the TF-IDF vector of its words' n-grams, projected on the sample's leading singular vectors
(Deerwester et al. 1990) and scaled to one length. All but the scaling is linear, so each distinct word is
projected once and a text is the sum of its words.
"""

from dataclasses import dataclass
from itertools import chain
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csr_array

from fewlabel.features.cells import TEXT, once_each, tidy
from fewlabel.features.encoder import Encoder, scale_to
from fewlabel.features.keys import hash_texts
from fewlabel.features.profiles import Sample

DIMENSIONS = 128
MAX_GRAMS = 1 << 14
GRAM_LENGTHS = (2, 3, 4)
MAX_CHARACTERS = 20_000
_POWER_STEPS = 2


@dataclass(frozen=True, eq=False)
class HashedText(Encoder):
    grams: np.ndarray  # sorted hashes
    projection: np.ndarray  # grams × width, with the IDF weights folded in
    scale: float

    @classmethod
    def fit(cls, sample: Sample, variance: float) -> Self:
        texts = tidy(sample.distinct.cast(TEXT)).drop_null().sort()
        words_in_texts, words = _words(texts)
        hashes, starts = _grams(words)
        grams = np.unique(hashes)
        counts = words_in_texts @ _grams_in_words(hashes, starts, grams)

        texts_with = np.bincount(counts.indices, minlength=len(grams))
        kept = np.sort(np.argsort(-texts_with, kind="stable")[:MAX_GRAMS])
        rarity = (1 + np.log((1 + len(texts)) / (1 + texts_with[kept]))).astype(np.float32)
        weighted = csr_array(counts[:, kept].multiply(rarity))
        lengths = np.sqrt(weighted.multiply(weighted).sum(axis=1))
        weighted.data /= np.repeat(lengths, np.diff(weighted.indptr))
        directions = _leading_directions(weighted)
        scale = scale_to(variance, _unit_rows(weighted @ directions))
        return cls(sample.name, "text", grams[kept], rarity[:, None] * directions, scale)

    @property
    def width(self) -> int:
        return self.projection.shape[1]

    def fill(self, column: pa.ChunkedArray, out: np.ndarray) -> None:
        out[:] = once_each(self.plain_cells(column).cast(TEXT), self._features)

    def _features(self, texts: pa.Array) -> np.ndarray:
        words_in_texts, words = _words(tidy(texts))
        word_vectors = _grams_in_words(*_grams(words), self.grams) @ self.projection
        return _unit_rows(words_in_texts @ word_vectors, self.scale)


def _words(texts: pa.Array) -> tuple[csr_array, list[str]]:
    """A texts × words matrix, and the words. Entries stay in reading order, so sums ignore the block."""
    texts = pc.utf8_lower(pc.utf8_slice_codeunits(texts.fill_null(""), 0, MAX_CHARACTERS))
    lists = pc.utf8_split_whitespace(texts)
    coded = lists.flatten().dictionary_encode()
    entries = np.ones(len(coded), np.float32), np.array(coded.indices), np.array(lists.offsets)
    words = pc.replace_substring_regex(coded.dictionary, r"\pP+", " ").to_pylist()
    return csr_array(entries, shape=(len(texts), len(words))), words


def _grams(words: list[str]) -> tuple[np.ndarray, np.ndarray]:
    """The hashes of all the words' n-grams, and where each word's begin."""
    padded = ([f" {part} " for part in word.split()] for word in words)
    grams = [
        [part[at : at + n] for part in parts for n in GRAM_LENGTHS for at in range(len(part) - n + 1)]
        for parts in padded
    ]
    return hash_texts(list(chain.from_iterable(grams))), np.cumsum([0, *map(len, grams)])


def _grams_in_words(hashes: np.ndarray, starts: np.ndarray, grams: np.ndarray) -> csr_array:
    known = np.isin(hashes, grams)
    known_before = np.concatenate([[0], np.cumsum(known)])
    entries = (
        np.ones(known_before[-1], np.float32),
        np.searchsorted(grams, hashes[known]),
        known_before[starts],
    )
    return csr_array(entries, shape=(len(starts) - 1, len(grams)))


def _leading_directions(matrix: csr_array) -> np.ndarray:
    """An orthonormal basis near the leading right singular vectors (Halko, Martinsson and Tropp 2011)."""
    if not matrix.nnz:
        return np.zeros((matrix.shape[1], 1), np.float32)
    shape = matrix.shape[0], min(DIMENSIONS, *matrix.shape)
    basis = _orthonormal(matrix.T @ np.random.default_rng(0).standard_normal(shape, np.float32))
    for _ in range(_POWER_STEPS):
        basis = _orthonormal(matrix.T @ (matrix @ basis))
    return basis


def _orthonormal(columns: np.ndarray) -> np.ndarray:
    """Through the small Gram matrix, which is many times faster than QR. Dependent columns drop out."""
    columns = columns.astype(np.float64)
    squares, rotation = np.linalg.eigh(columns.T @ columns)
    kept = squares > 1e-11 * squares[-1]
    return (columns @ (rotation[:, kept] / np.sqrt(squares[kept]))).astype(np.float32)


def _unit_rows(vectors: np.ndarray, length: float = 1.0) -> np.ndarray:
    lengths = np.sqrt(np.square(vectors).sum(axis=1, keepdims=True))
    return vectors * (np.float32(length) / np.where(lengths > 0, lengths, np.float32(1)))
