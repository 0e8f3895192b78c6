"""--embed with a real model, which is downloaded from the hub."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pyarrow as pa
import pytest
from scipy.spatial.distance import cdist
from sentence_transformers import SentenceTransformer

from fewlabel.core.errors import FewlabelError
from fewlabel.features import Preparation, profile

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
TABLE = pa.table(
    {"text": ["my puppy barks", "stocks fell sharply", "a loud dog", "the market crashed today"]}
)


def test_meaning_and_not_spelling_decides_by_name_and_by_folder(tmp_path):
    rows = Preparation.fit(profile(TABLE), embed=MODEL).transform(TABLE)
    assert rows.shape == (4, 384)
    assert (cdist(rows, rows) + 9 * np.eye(4)).argmin(axis=1).tolist() == [2, 3, 0, 1]

    SentenceTransformer(MODEL).save(str(tmp_path))
    from_folder = Preparation.from_state(Preparation.fit(profile(TABLE), embed=str(tmp_path)).state())
    with ThreadPoolExecutor(2) as pool:
        one_by_one = list(pool.map(from_folder.transform, [TABLE[row : row + 1] for row in range(4)]))
    np.testing.assert_allclose(np.vstack(one_by_one), rows, atol=1e-6)


def test_a_folder_with_no_model_is_named(tmp_path):
    with pytest.raises(FewlabelError, match="Cannot load the sentence model"):
        Preparation.fit(profile(TABLE), embed=str(tmp_path))
