"""A TOML config as the flags that it stands for, so that one parser checks both."""

import json
import tomllib
from collections.abc import Collection
from pathlib import Path
from typing import Any

from fewlabel.core.errors import FewlabelError, hint

# Settings such as spark.sql.shuffle.partitions read best in a table of that name.
SPARK_TABLE = "spark"


def read_config(path: str, known: Collection[str]) -> tuple[list[str], dict[str, str]]:
    """The flags, and the values of any positional arguments. `known` names the command's options."""
    try:
        config = tomllib.loads(Path(path).expanduser().read_text("utf-8-sig"))
    except OSError as error:
        raise FewlabelError(f'Cannot read the config "{path}" ({error.strerror}). Check the path.') from None
    except ValueError as error:
        raise FewlabelError(
            f'The config "{path}" is not valid TOML in UTF-8 ({error}). Correct it.'
        ) from None
    flags, positional = [], {}
    for key, value in config.items():
        name, value = ("conf", {key: value}) if key == SPARK_TABLE else (key.replace("-", "_"), value)
        if name not in known:
            raise FewlabelError(f'The config "{path}" has an unknown key "{key}". {hint(name, known)}')
        if name in ("input", "fitted"):
            positional[name] = str(value)
        elif name == "labels" and isinstance(value, list):  # a file's name may hold a comma
            flags += [f"--labels={file}" for file in value]
        else:
            flags += _flags(f"--{name.replace('_', '-')}", value)
    return flags, positional


def _flags(flag: str, value: Any) -> list[str]:
    if isinstance(value, bool):
        return [flag] * value
    if isinstance(value, dict):
        return [f"{flag}={name}={text}" for name, text in _flattened(value)]
    if isinstance(value, list):
        value = ",".join('"' + str(name).replace('"', '""') + '"' for name in value)
    return [f"{flag}={value}"]


def _flattened(table: dict[str, Any], prefix: str = "") -> list[tuple[str, str]]:
    pairs = []
    for name, value in table.items():
        if isinstance(value, dict):
            pairs += _flattened(value, f"{prefix}{name}.")
        else:
            pairs.append((prefix + name, value if isinstance(value, str) else json.dumps(value, default=str)))
    return pairs
