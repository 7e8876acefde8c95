"""Makes imports see other texts than those on disk, without writing anything."""

from __future__ import annotations

import linecache
import os
import re
import sys
from collections.abc import Mapping, Sequence
from importlib.machinery import ModuleSpec, SourceFileLoader
from importlib.util import spec_from_file_location
from typing import Any

from whotests_plugin.project import Project

_ENCODING_COMMENT = re.compile(r"\A((?:.*\n)??[ \t]*#.*?coding[:=][ \t]*)[-\w.]+")


def substitute(project: Project, texts: Mapping[str, str | None]) -> None:
    """`texts` is by workspace path. None stands for a file that this version does not have."""
    get_data, path_stats = SourceFileLoader.get_data, SourceFileLoader.path_stats

    def substituted_data(loader: SourceFileLoader, filename: str) -> bytes:
        path = project.source_of(os.fspath(filename))
        if path is None or path not in texts:
            return get_data(loader, filename)
        text = texts[path]
        if text is None:
            raise ModuleNotFoundError(f"No module named {loader.name!r}", name=loader.name)
        linecache.cache[filename] = (len(text), None, text.splitlines(True), filename)
        return _ENCODING_COMMENT.sub(r"\1utf-8", text).encode()

    def substituted_stats(loader: SourceFileLoader, filename: str) -> Mapping[str, Any]:
        if project.source_of(os.fspath(filename)) in texts:
            # Without the file's size and time, the loader does not use cached bytecode.
            raise OSError
        return path_stats(loader, filename)

    SourceFileLoader.get_data = substituted_data  # type: ignore[method-assign, assignment]
    SourceFileLoader.path_stats = substituted_stats  # type: ignore[method-assign, assignment]
    deleted = {
        path
        for path, text in texts.items()
        if text is not None and not os.path.exists(os.path.join(project.root, path))
    }
    # Both versions get the finder, since `sys.meta_path` is compared.
    sys.meta_path.insert(0, _DeletedFiles(project, deleted))


class _DeletedFiles:
    """Finds the modules that this version has and the disk does not."""

    def __init__(self, project: Project, paths: set[str]) -> None:
        self._project, self._paths = project, paths

    def find_spec(self, name: str, folders: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        if not self._paths:
            return None
        for folder in sys.path if folders is None else folders:
            stem = os.path.abspath(os.path.join(folder, name.rpartition(".")[2]))
            for filename in (os.path.join(stem, "__init__.py"), f"{stem}.py"):
                if self._project.source_of(filename) in self._paths:
                    return spec_from_file_location(name, filename)
        return None
