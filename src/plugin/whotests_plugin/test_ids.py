"""Test ids as WhoTests spells them: pytest's, with the file relative to the workspace."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import pytest
from whotests_core.unpatched import os

from .project import Project


class Names:
    def __init__(self, project: Project, config: pytest.Config) -> None:
        self._project = project
        self._config = config
        self._paths: dict[Any, str] = {}

    def path_of(self, path: Path) -> str:
        known = self._paths.get(path)
        if known is None:
            known = self._project.path_of(str(path))
            if known is None:
                try:
                    known = os.path.relpath(path, self._project.root).replace(os.sep, "/")
                except ValueError:  # On another drive.
                    known = path.as_posix()
            self._paths[path] = known
        return known

    def id_of(self, node: pytest.Item | pytest.Collector) -> str:
        _, separator, rest = node.nodeid.partition("::")
        if (
            "@" in rest
            and getattr(self._config.option, "loadgroup", False)
            and rest.rfind("@") > rest.rfind("]")
        ):
            # pytest-xdist appends the group's name.
            rest = rest.rpartition("@")[0]
        return self.path_of(node.path) + separator + rest

    def place_of(self, item: pytest.Item) -> tuple[str, int]:
        """Where a test is defined. A test that a library defines is placed at the top of its own file."""
        relative, line, _ = item.location
        path = self._paths.get(relative)
        if path is None:
            path = self._project.path_of(os.path.join(self._config.rootpath, relative)) or ""
            self._paths[relative] = path
        return (path, max(line or 0, 0) + 1) if path else (self.path_of(item.path), 1)


def without_parameters(test: str) -> str:
    """A file's name may hold a bracket, and a parameter anything at all."""
    path, separator, rest = test.partition("::")
    return path + separator + rest.partition("[")[0]


def prefixes_of(test: str) -> list[str]:
    """The id itself, then its function, classes, file and folders, and last `.` for the workspace."""
    found = [test]
    name = without_parameters(test)
    while name:
        if name != test:
            found.append(name)
        name = name.rpartition("::" if "::" in name else "/")[0]
    return [*found, "."]
