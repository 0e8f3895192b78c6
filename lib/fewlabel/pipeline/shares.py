"""Class shares as a user types them."""

from collections.abc import Sequence

import numpy as np

from fewlabel.core.arrays import Array
from fewlabel.core.errors import FewlabelError, examples, hint
from fewlabel.core.labels import Classes


def in_class_order(pairs: Sequence[str], classes: Classes) -> Array:
    """From "label=share" for every class. Shares may be fractions, percentages or counts."""
    codes = {str(label).strip(): code for label, code in classes.codes.items()}
    shares = np.full(len(classes.values), np.nan)
    for pair in pairs:
        label, _, share = (part.strip() for part in pair.rpartition("="))
        try:
            value = float(share.removesuffix("%"))
        except ValueError:
            value = np.nan
        if not label or not 0 < value < np.inf:
            raise FewlabelError(
                f'"{pair}" is not a class share. Write label=share with a share above 0, as in shoe=0.7.'
            )
        if label not in codes:
            raise FewlabelError(
                f'A share is given for "{label}", which no row is labelled. {hint(label, codes)}'
            )
        shares[codes[label]] = value
    if missing := [label for label, share in zip(classes.values, shares, strict=True) if np.isnan(share)]:
        raise FewlabelError(f"No share is given for {examples(missing)}. Give one for every class.")
    return shares / shares.sum()
