"""Which files are the user's."""

from __future__ import annotations

import sys

from whotests_core.unpatched import os

from .links import LINK_TREE, Links

MAY_IGNORE_CASE = sys.platform in ("win32", "darwin")
FOREIGN_FOLDERS = frozenset(
    [
        *("site-packages", "dist-packages", "node_modules", "__pycache__", "__pypackages__"),
        *(".git", ".hg", ".tox", ".nox", ".whotests", ".pytest_cache", ".hypothesis", ".mypy_cache"),
    ]
)


class Project:
    """The workspace, less its virtual environments and caches."""

    def __init__(self, root: str) -> None:
        self.root = os.path.realpath(root)
        self._identity = identity_of(self.root)
        # For each folder seen, the prefix of its files' workspace paths, or None if it is not the user's.
        self._folders: dict[str, str | None] = {}
        self._files: dict[str, str | None] = {}
        self._links = Links(self.root, lambda folder: self.prefix_of(folder) is not None)
        # Python itself, and our own packages, may be kept inside the workspace.
        inside = (os.__file__, os.path.dirname(__file__))
        self._foreign = {os.path.normcase(os.path.realpath(os.path.dirname(each))) for each in inside}

    def path_of(self, filename: str) -> str | None:
        """The path within the workspace, with forward slashes. None for what is not the user's."""
        try:
            return self._files[filename]
        except KeyError:
            pass
        if filename.startswith("<"):
            return None
        absolute = os.path.abspath(filename)
        path = self._path_by_place(absolute)
        if path is None or path.startswith("build/"):
            # An editable install may consist of links to the user's files.
            original = self._links.original_of(absolute)
            path = (original and self._path_by_place(original)) or path
        if os.path.isabs(filename):
            self._files[filename] = path
        return path

    def _path_by_place(self, absolute: str) -> str | None:
        folder, name = os.path.split(absolute)
        prefix = self.prefix_of(folder)
        return None if prefix is None else prefix + name

    def source_of(self, filename: str) -> str | None:
        """As `path_of`, for Python files alone: compiled templates also name a file."""
        return self.path_of(filename) if filename.endswith((".py", ".pyw")) else None

    def prefix_of(self, folder: str) -> str | None:
        """`pkg/sub/` for an absolute folder, and the empty string for the root."""
        if folder not in self._folders:
            self._folders[folder] = self._find_prefix(folder)
        return self._folders[folder]

    def _find_prefix(self, folder: str) -> str | None:
        if os.path.normcase(folder) == os.path.normcase(self.root):
            return ""
        parent, name = os.path.split(folder)
        if not name or name in FOREIGN_FOLDERS or os.path.normcase(folder) in self._foreign:
            return None
        if name.startswith(LINK_TREE):
            return None
        if os.path.islink(folder):
            target = os.path.realpath(folder)
            if target != folder and not os.path.islink(target):
                linked = self.prefix_of(target)
                if linked is not None:
                    return linked
        above = self.prefix_of(parent)
        if above is None:
            # The root under another spelling: through a link or a mount, in another case, by a short name.
            return "" if self._identity and identity_of(folder) == self._identity else None
        if os.path.exists(os.path.join(folder, "pyvenv.cfg")) or os.path.exists(
            os.path.join(folder, "conda-meta")
        ):
            return None
        return f"{above}{spelling_in(parent, name) if MAY_IGNORE_CASE else name}/"

    def shown(self, filename: str) -> str:
        """The workspace path if there is one, else the name as it is."""
        return self.path_of(filename) or filename.replace(os.sep, "/")


def identity_of(folder: str) -> tuple[int, int] | str | None:
    try:
        status = os.stat(folder)
    except (OSError, ValueError):
        return None
    # Some network drives number no file.
    return (status.st_dev, status.st_ino) if status.st_ino else os.path.realpath(folder)


def spelling_in(parent: str, name: str) -> str:
    """A folder's name as the disk has it: where case is ignored, `sys.path` may spell it otherwise."""
    try:
        names = os.listdir(parent)
    except OSError:
        return name
    if name in names:
        return name
    identity = identity_of(os.path.join(parent, name))
    alike = (other for other in names if other.casefold() == name.casefold())
    return next((other for other in alike if identity_of(os.path.join(parent, other)) == identity), name)
