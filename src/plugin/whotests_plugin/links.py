"""Finds the workspace's file behind a link that an editable install has made."""

from __future__ import annotations

import stat
from collections.abc import Callable, Iterator

from whotests_core.unpatched import os

#: setuptools' strict editable mode fills `build/__editable__.NAME-TAG/` with links to the project's files.
LINK_TREE = "__editable__."
#: The folders of a workspace that usually hold its packages.
IMPORT_ROOTS = ("", "src", "lib")


class Links:
    def __init__(self, root: str, is_own_folder: Callable[[str], bool]) -> None:
        self._root = root
        self._is_own_folder = is_own_folder
        self._top_names: dict[str, list[str]] | None = None
        self._files_by_name: dict[str, list[str]] | None = None

    def original_of(self, file: str) -> str | None:
        """What a symbolic link leads to, or the workspace's name for a hard link. None for a plain file."""
        try:
            status = os.lstat(file)
        except (OSError, ValueError):
            return None
        if stat.S_ISLNK(status.st_mode):
            return os.path.realpath(file)
        if status.st_nlink < 2 or not stat.S_ISREG(status.st_mode):
            return None
        # uv and conda make every library's files hard links, so the workspace is not walked for those.
        candidates = self._with_same_name(file) if LINK_TREE in file else self._with_same_import_path(file)
        return next((other for other in candidates if same_file(file, other)), None)

    def _with_same_import_path(self, file: str) -> Iterator[str]:
        if self._top_names is None:
            self._top_names = {}
            for folder in (os.path.join(self._root, each) for each in IMPORT_ROOTS):
                for name in _names_in(folder):
                    self._top_names.setdefault(name, []).append(folder)
        parts = file.split(os.sep)
        for index, part in enumerate(parts):
            for folder in self._top_names.get(part, ()):
                other = os.path.join(folder, *parts[index:])
                if other != file:
                    yield other

    def _with_same_name(self, file: str) -> list[str]:
        if self._files_by_name is None:
            self._files_by_name = {}
            folders = [self._root]
            for folder in folders:
                for name in _names_in(folder):
                    path = os.path.join(folder, name)
                    if not os.path.isdir(path):
                        self._files_by_name.setdefault(name, []).append(path)
                    elif not os.path.islink(path) and self._is_own_folder(path):
                        folders.append(path)
        return self._files_by_name.get(os.path.basename(file), [])


def same_file(one: str, other: str) -> bool:
    try:
        first, second = os.stat(one), os.stat(other)
    except (OSError, ValueError):
        return False
    # Some network drives number no file.
    return first.st_ino != 0 and (first.st_dev, first.st_ino) == (second.st_dev, second.st_ino)


def _names_in(folder: str) -> list[str]:
    try:
        return sorted(os.listdir(folder))
    except OSError:
        return []
