"""Which of a table's columns is the label, which the id, and which describe the rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

from fewlabel.core.columns import find_column, matching_columns
from fewlabel.core.errors import FewlabelError
from fewlabel.core.labels import Case

DEFAULT_LABEL = "label"
LASTING = ("label", "id", "unlabelled", "label_case")


@dataclass(frozen=True)
class Roles:
    label: str | None = None
    id: str | None = None
    features: Sequence[str] = ()  # by default, every other column
    exclude: Sequence[str] = ()
    types: Mapping[str, str] = field(default_factory=dict)
    embed: str | None = None
    unlabelled: str | None = None
    label_case: Case | None = None

    def among(self, names: Sequence[str], may_lack_label: bool = False) -> Self:
        """The same roles, with every column found and spelled as the table spells it."""
        if may_lack_label and self.label and not matching_columns(self.label, names):
            names = [*names, self.label]
        label, id = (None if name is None else find_column(name, names) for name in (self.label, self.id))
        features, exclude = (
            list(dict.fromkeys(find_column(name, names) for name in given))
            for given in (self.features, self.exclude)
        )
        if label is not None and label in (id, *features):
            role = "the id" if label == id else "a feature"
            raise FewlabelError(f'Column "{label}" cannot be both the label and {role}. Give it one role.')
        if features and set(features) <= set(exclude):
            raise FewlabelError("Every feature is also excluded. Leave at least one in.")
        return replace(self, label=label, id=id, features=features, exclude=exclude)

    def lasting(self) -> dict[str, Any]:
        """What a model keeps, as the defaults of its updates."""
        return {name: getattr(self, name) for name in LASTING}

    def without_label(self) -> Self:
        """For work that needs no labels. Their column is still no feature."""
        return replace(self, label=None, exclude=[*self.exclude, *filter(None, [self.label])])

    def candidates(self, names: Sequence[str]) -> list[str]:
        """The columns that may become features."""
        chosen = self.features or [name for name in names if name not in (self.label, self.id)]
        return [name for name in chosen if name not in self.exclude]

    def needed(self, names: Sequence[str]) -> list[str]:
        used = {self.label, self.id, *self.candidates(names)}
        return [name for name in names if name in used]
