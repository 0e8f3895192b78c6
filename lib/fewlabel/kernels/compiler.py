"""How kernels are compiled: on first use, without the interpreter lock, and cached on disk."""

from collections.abc import Callable
from typing import Any

import numba


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    try:
        return numba.njit(nogil=True, cache=True, error_model="numpy")(function)
    except RuntimeError:  # a zipped or read-only install has nowhere to cache
        return numba.njit(nogil=True, error_model="numpy")(function)


def inlined(function: Callable[..., Any]) -> Callable[..., Any]:
    """A helper that is compiled into the kernels that call it."""
    return numba.njit(forceinline=True, error_model="numpy")(function)
