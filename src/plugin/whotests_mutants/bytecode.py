"""Reads the project's bytecode once for all jobs, since reading it is a quarter of each import."""

import contextlib
import glob
import marshal
import os
import sys
from collections.abc import Iterable
from importlib.util import cache_from_source
from typing import IO, Any

#: More than this makes every fork slower by more than it saves.
_MOST_BYTES = 8 << 20
_HEADER_BYTES = 16


class _PreloadedMarshal:
    """Replaces `marshal` in the importers, which still decide whether a file's bytecode is current."""

    def __init__(self, codes: dict[bytes, Any]) -> None:
        self._codes = codes

    def loads(self, data: bytes) -> Any:
        return self._codes.pop(bytes(data), None) or marshal.loads(data)

    def load(self, file: IO[bytes]) -> Any:
        return self.loads(file.read())

    def __getattr__(self, name: str) -> Any:
        return getattr(marshal, name)


def read_bytecode(sources: Iterable[str]) -> None:
    """Loads the code of these files ahead of their import. None of it runs."""
    codes, room = {}, _MOST_BYTES
    for source in sources:
        with contextlib.suppress(Exception):
            # pytest adds its version to the name.
            for path in glob.glob(glob.escape(os.path.splitext(cache_from_source(source))[0]) + "*.pyc"):
                with open(path, "rb") as file:
                    data = file.read()[_HEADER_BYTES:]
                room -= len(data)
                if room > 0:
                    codes[data] = marshal.loads(data)
        if room <= 0:
            break
    for importer in ("_frozen_importlib_external", "_pytest.assertion.rewrite"):
        vars(sys.modules[importer])["marshal"] = _PreloadedMarshal(codes)
