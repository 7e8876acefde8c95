"""The modules that are imported, and where they come from."""

import os
import sys

_STANDARD_LIBRARY = os.path.dirname(os.__file__) + os.sep


def is_standard(file: str) -> bool:
    return file.startswith(_STANDARD_LIBRARY) and "-packages" + os.sep not in file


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
