"""Carries the cache of `re` from one process to the next: compiling a pattern can cost more than a test."""

import contextlib
import re
import warnings
from collections.abc import Iterable


def pattern_count() -> int:
    return len(vars(re).get("_cache", ()))


def compiled_patterns() -> list[tuple[str, int]]:
    keys = list(vars(re).get("_cache", ()))
    return [(key[1], int(key[2])) for key in keys if isinstance(key, tuple) and key[0] is str]


def compile_patterns(patterns: Iterable[tuple[str, int]]) -> None:
    """Fills the cache of `re`. A pattern that warns stays out, so that a test still gets the warning."""
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        for pattern, flags in patterns:
            with contextlib.suppress(Exception):
                re.compile(pattern, flags)
