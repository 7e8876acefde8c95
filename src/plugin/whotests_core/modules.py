"""The modules that are imported now."""

from __future__ import annotations

import sys


def module_files() -> dict[str, str]:
    """The file of each imported module, in the order of import, without making a lazy module load."""
    files = {}
    for name, module in list(sys.modules.items()):
        try:
            file = object.__getattribute__(module, "__dict__").get("__file__")
        except AttributeError:
            continue
        if isinstance(file, str):
            files[name] = file
    return files
