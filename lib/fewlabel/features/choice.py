"""Choose the columns to use, and fit an encoder to each."""

from collections.abc import Mapping

from fewlabel.core.errors import FewlabelError
from fewlabel.features.categories import Category
from fewlabel.features.embedding import EmbeddedText
from fewlabel.features.encoder import Encoder
from fewlabel.features.given import GivenVector
from fewlabel.features.keys import BLANK
from fewlabel.features.kinds import Reading, declared, inferred, is_id_like, settle_spelling
from fewlabel.features.profiles import Profile, Sample
from fewlabel.features.quantities import Quantity
from fewlabel.features.text import HashedText
from fewlabel.features.vectors import Vectors, VectorShape

EMPTY, CONSTANT, ID_LIKE = "empty", "constant", "id-like"


class NoFeatures(FewlabelError):
    """Nothing in the table describes its rows."""


class Choice:
    """The reading of each column of a profile, and why any are left out."""

    def __init__(self, profile: Profile, types: Mapping[str, str], named: bool) -> None:
        self._profile, self._types = profile, types
        self._samples = {name: profile.sample(name) for name in profile.witnesses}
        self._readings: dict[str, Reading] = {}
        self.left_out: dict[str, str] = {}
        for name in profile.names:
            self._consider(name, wanted=named or name in types)
        if self.left_out.keys() == set(profile.names):
            # With nothing else to go by, a column of 0, 1, 2, … is a position and not an id.
            for name, reading in self._readings.items():
                if reading.kind == "number" and self.left_out[name] == ID_LIKE:
                    del self.left_out[name]

    def encoders(self, embed: str | None) -> list[Encoder]:
        used = [name for name in self._readings if name not in self.left_out]
        if not used:
            reasons = ", ".join(f'"{name}" is {why}' for name, why in list(self.left_out.items())[:5])
            raise NoFeatures(
                f"No column can serve as a feature{': ' if reasons else ''}{reasons}. "
                "Add columns that describe the rows, or correct a column's kind with --type."
            )
        if embed is not None and all(self._readings[name].kind != "text" for name in used):
            raise FewlabelError(
                "--embed is given, but no column holds free text. Name one: --type COLUMN=text."
            )
        certain = {reading.spellings[0] for reading in self._readings.values() if len(reading.spellings) == 1}
        return [self._encoder(name, len(used) - 1, certain, embed) for name in used]

    def _consider(self, name: str, wanted: bool) -> None:
        profile = self._profile
        if name in profile.unreadable:
            if wanted:
                raise FewlabelError(
                    f'Column "{name}" holds {profile.unreadable[name]}, which cannot be a feature. '
                    "Convert it to numbers, text or a vector, or leave it out."
                )
            self.left_out[name] = f"of type {profile.unreadable[name]}"
        elif name in profile.shapes:
            if self._types.get(name, "vector") != "vector":
                raise FewlabelError(
                    f'Column "{name}" holds vectors, not "{self._types[name]}". Drop its --type.'
                )
            self._readings[name] = Reading("vector")
            if not profile.shapes[name].width(name):
                self.left_out[name] = EMPTY
        else:
            sample = self._samples[name]
            reading = declared(sample, self._types[name]) if name in self._types else inferred(sample)
            self._readings[name] = reading
            if reason := _useless(sample, reading.kind):
                self.left_out[name] = reason
            elif not wanted and is_id_like(sample, reading.kind, profile.rows):
                self.left_out[name] = ID_LIKE

    def _encoder(self, name: str, others: int, certain_spellings: set[str], embed: str | None) -> Encoder:
        reading = self._readings[name]
        # A text or a vector says more than one number does, but must not drown all the other columns.
        variance = max(1, others) ** 0.5
        if reading.kind == "vector":
            cells = self._profile.cells.get(name)
            shape = self._profile.shapes.get(name) or VectorShape.of(Vectors.of(cells, name))
            vector = GivenVector.alone(name, shape)
            return vector.rescaled(cells, min(variance, vector.width)) if others else vector
        sample = self._samples[name]
        if reading.kind == "text":
            return EmbeddedText.fit(sample, embed, variance) if embed else HashedText.fit(sample, variance)
        if reading.spellings:
            spelling = settle_spelling(sample, reading, certain_spellings)
            return Quantity.fit(sample, reading.kind, spelling, lenient=name in self._types)
        return Category.fit(sample, reading.kind)


def _useless(sample: Sample, kind: str) -> str | None:
    if not sample.levels:
        return EMPTY
    blank_is_a_value = kind not in ("number", "date") and (sample.keys == BLANK).any()
    return CONSTANT if sample.levels == 1 and not blank_is_a_value else None
