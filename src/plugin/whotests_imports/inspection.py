"""Reads a library's files, to tell that it cannot ask an object for its docstring or annotations."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator
from importlib.util import find_spec
from pathlib import Path

#: A library with more code than this, in bytes, is not read to its end.
_MOST_BYTES = 2_000_000
_CODE = (".py", ".pyc", ".so", ".pyd")
_LISTS_ATTRIBUTES = rb"\b(?:dir|vars)\(|\binspect\b"
_IMPORT = re.compile(rb"^[ \t]*(?:from[ \t]+(\w+)[\w.]*[ \t]+import\b|import[ \t]+([^\n#;]+))", re.MULTILINE)


def never_names(package: str, words: Iterable[str], standard: set[str]) -> bool:
    """True if none of the words is in the package, or in the installed packages that it imports."""
    pattern = re.compile(rb"\b(?:%b)\b|%b" % ("|".join(words).encode(), _LISTS_ATTRIBUTES))
    packages, budget = [package], _MOST_BYTES
    try:
        for name in packages:
            for path in _files_of(name):
                budget -= path.stat().st_size
                if budget < 0 or path.suffix == ".pyc" or pattern.search(code := path.read_bytes()):
                    return False
                packages += _imported_by(code) - standard - set(packages)
    except (ImportError, OSError, ValueError):
        return False
    return True


def _files_of(package: str) -> Iterator[Path]:
    """Nothing for a package that is not installed. Raises OSError for one that is not on disk."""
    spec = find_spec(package)
    if spec is None:
        return
    if not spec.submodule_search_locations:
        yield Path(spec.origin or "")
    for place in spec.submodule_search_locations or ():
        os.listdir(place)
        for folder, folders, names in os.walk(place):
            folders[:] = [name for name in folders if name != "__pycache__"]
            yield from (Path(folder, name) for name in names if name.endswith(_CODE))


def _imported_by(code: bytes) -> set[str]:
    lists = (b"".join(found).decode(errors="replace") for found in _IMPORT.findall(code))
    return {name for each in lists for name in re.findall(r"(?:^|,)\s*(\w+)", each)}
