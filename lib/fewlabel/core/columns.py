"""Column names as people type them."""

import unicodedata
from collections.abc import Iterable

from fewlabel.core.errors import FewlabelError, examples, hint


def loose_name(name: str) -> str:
    """What is left of a name when letter case and stray spaces do not count."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def matching_columns(name: str, columns: Iterable[str]) -> list[str]:
    """The column of exactly this name, or else all that have its loose name."""
    columns = list(columns)
    if name in columns:
        return [name]
    wanted = loose_name(name)
    return [column for column in columns if loose_name(column) == wanted]


def find_column(name: str, columns: Iterable[str]) -> str:
    """The column that `name` means, as the table spells it."""
    columns = list(columns)
    matches = matching_columns(name, columns)
    if not matches:
        raise FewlabelError(f'There is no column "{name}". {hint(name, columns)}')
    if len(matches) > 1:
        raise FewlabelError(f'Column "{name}" could be any of {examples(matches)}. Type its exact name.')
    return matches[0]
