"""Saves each file before sandboxed code changes it, and puts it back afterwards.

The log is a folder with one `.json` entry for each path, and a `.data` copy beside it for a regular file.
An entry appears whole before the change is let through, and goes only when all is back, so restoring can be
started again after `kill -9`.
"""

import contextlib
import errno
import filecmp
import hashlib
import shutil
import stat
import sys
from _thread import get_ident
from collections.abc import Iterable
from typing import Any

from whotests_core.channel import decode, encode
from whotests_core.unpatched import os

from .effects import SQLITE_SIDE_FILES

LARGEST_MEGABYTES = 256
#: A file that changed this long after the log was last in use was changed by somebody else.
_LATE_SECONDS = 3
_BINARY = getattr(os, "O_BINARY", 0)


class UndoLog:
    def __init__(self, folder: str) -> None:
        self._folder = os.path.join(folder, "undo")
        self._kept = os.path.join(folder, "kept")

    def _entry(self, path: str) -> str:
        return os.path.join(self._folder, hashlib.sha256(os.fsencode(path)).hexdigest()[:24])

    def is_new(self, path: str) -> bool:
        """Whether the sandboxed code made this path, or a folder above it."""
        while path != os.path.dirname(path):
            if os.path.exists(self._entry(path) + ".new"):
                return True
            path = os.path.dirname(path)
        return False

    def save(self, path: str, moved_from: str = "", with_contents: bool = False) -> None:
        """Raises OSError when it cannot. `moved_from` is a folder that is about to take this place."""
        os.makedirs(self._folder, 0o700, exist_ok=True)
        if not self.is_new(path) and not os.path.exists(self._entry(path) + ".json"):
            self._save_one(path)
        source = moved_from or (path if with_contents else "")
        if source and os.path.isdir(source) and not os.path.islink(source) and not self.is_new(path):
            for name in os.listdir(source):
                self.save(os.path.join(path, name), moved_from and os.path.join(source, name), with_contents)

    def _save_one(self, path: str) -> None:
        entry: dict[str, Any] = {"path": path, "log": self._folder}
        stem = self._entry(path)
        if os.path.lexists(path):
            found = os.lstat(path)
            entry.update(mode=found.st_mode, owner=[found.st_uid, found.st_gid])
            entry["times"] = [found.st_atime_ns, found.st_mtime_ns]
            if stat.S_ISLNK(found.st_mode):
                entry["link"] = os.readlink(path)
            elif found.st_size > LARGEST_MEGABYTES << 20:
                raise OSError(errno.EFBIG, f"it is over {LARGEST_MEGABYTES} MB")
            elif stat.S_ISREG(found.st_mode):
                copy_file(path, stem + ".data")
        draft = f"{stem}.{os.getpid()}-{get_ident()}"
        _write(draft, [encode(entry).encode()])
        os.replace(draft, stem + ".json")
        if "mode" not in entry:
            _write(stem + ".new", [])

    def mark_in_use(self) -> None:
        with contextlib.suppress(FileNotFoundError):
            os.utime(self._folder)

    def paths(self) -> dict[str, bool]:
        """The saved paths, and whether each existed."""
        return {e["path"]: "mode" in e for e in self._entries()} if os.path.isdir(self._folder) else {}

    def copy_of(self, path: str) -> str:
        """Where a regular file's content is saved."""
        return self._entry(path) + ".data"

    def forget(self, path: str) -> None:
        os.remove(self._entry(path) + ".json")

    def apply(self) -> None:
        """Makes each path as it was saved, and keeps the log."""
        entries = self._entries()
        for entry in entries:
            self.mark_in_use()
            self._restore_content(entry)
        # Folders last, because filling one changes its times and may need rights that it lacks.
        for entry in reversed(entries):
            _restore_attributes(entry)

    def restore(self) -> None:
        """Raises OSError, and keeps the log, when something cannot be put back."""
        if not os.path.isdir(self._folder):
            return
        self.apply()
        # Renamed first: with some entries gone, the rest would be restored without their copies.
        shutil.rmtree(self._folder + ".done", ignore_errors=True)
        os.rename(self._folder, self._folder + ".done")
        shutil.rmtree(self._folder + ".done", ignore_errors=True)

    def recover(self) -> None:
        """Finishes the work of a process that was killed. What has been changed since stays as it is."""
        if not os.path.isdir(self._folder):
            return
        last_use = os.stat(self._folder)
        entries, late = self._entries(), last_use.st_mtime + _LATE_SECONDS
        changed = {main_file(e["path"]) for e in entries if _last_change(e["path"], "mode" not in e) > late}
        for entry in entries:
            if main_file(entry["path"]) in changed:
                stem = self._entry(entry["path"])
                if os.path.exists(stem + ".data"):
                    os.makedirs(self._kept, 0o700, exist_ok=True)
                    name = f"{os.path.basename(stem)[:8]}-{os.path.basename(entry['path'])}"
                    copy_file(stem + ".data", os.path.join(self._kept, name))
                self.forget(entry["path"])
                os.utime(self._folder, (last_use.st_atime, last_use.st_mtime))
        self.restore()

    def _entries(self) -> list[dict[str, Any]]:
        """Folders come before their contents. A log that was copied along with its workspace is ignored."""
        entries = []
        for name in os.listdir(self._folder):
            if name.endswith(".json"):
                with open(os.path.join(self._folder, name), encoding="ascii") as file:
                    entries.append(decode(file.read()))
        return sorted((each for each in entries if each["log"] == self._folder), key=lambda e: e["path"])

    def _restore_content(self, entry: dict[str, Any]) -> None:
        path, mode = entry["path"], entry.get("mode", 0)
        now = os.lstat(path).st_mode if os.path.lexists(path) else 0
        if now and (stat.S_IFMT(now) != stat.S_IFMT(mode) or stat.S_ISLNK(now)):
            remove_tree(path)
            now = 0
        if stat.S_ISLNK(mode):
            os.symlink(entry["link"], path)
        elif stat.S_ISFIFO(mode) and not now:
            os.mkfifo(path)
        elif stat.S_ISDIR(mode):
            os.makedirs(path, exist_ok=True)
            _grant(path, stat.S_IRWXU)
        elif stat.S_ISREG(mode):
            saved = self.copy_of(path)
            if now:
                _grant(path, stat.S_IRUSR | stat.S_IWUSR)
            filecmp.clear_cache()
            # In place, so that hard links and other programs' descriptors still lead to it.
            if not (now and filecmp.cmp(saved, path, shallow=False)):
                copy_file(saved, path)


def _restore_attributes(entry: dict[str, Any]) -> None:
    path = entry["path"]
    if "mode" not in entry or "link" in entry or not os.path.exists(path):
        return
    now = os.stat(path)
    # Only a file's owner may set these, and then the sandboxed code could not change them either.
    with contextlib.suppress(PermissionError):
        if sys.platform != "win32" and [now.st_uid, now.st_gid] != entry["owner"]:
            os.chown(path, *entry["owner"])
    with contextlib.suppress(PermissionError):
        if now.st_mode != entry["mode"]:
            os.chmod(path, stat.S_IMODE(entry["mode"]))
        if now.st_mtime_ns != entry["times"][1]:
            os.utime(path, ns=tuple(entry["times"]))


def main_file(path: str) -> str:
    """An SQLite database is corrupt unless it and its side files are from the same moment."""
    return path.rpartition("-")[0] if path.endswith(SQLITE_SIDE_FILES) else path


def _last_change(path: str, with_contents: bool) -> float:
    if not os.path.lexists(path):
        return 0
    found = os.lstat(path)
    names = os.listdir(path) if with_contents and stat.S_ISDIR(found.st_mode) else []
    return max(found.st_ctime, found.st_mtime, *(_last_change(os.path.join(path, n), True) for n in names))


def _grant(path: str, rights: int) -> None:
    mode = os.stat(path).st_mode
    if mode & rights != rights:
        with contextlib.suppress(PermissionError):
            os.chmod(path, stat.S_IMODE(mode) | rights)


def remove_tree(path: str) -> None:
    """Removes a file or a folder, also one that was made read-only. It follows no link."""
    if os.path.islink(path) or not os.path.isdir(path):
        if sys.platform == "win32" and not os.path.islink(path):
            _grant(path, stat.S_IWUSR)
        os.remove(path)
        return
    _grant(path, stat.S_IRWXU)
    for name in os.listdir(path):
        remove_tree(os.path.join(path, name))
    os.rmdir(path)


# These two use descriptors, because they may run in a test that has mocked `open`.


def _write(path: str, chunks: Iterable[bytes]) -> None:
    descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC | _BINARY, 0o600)
    try:
        for data in chunks:
            while data:
                data = data[os.write(descriptor, data) :]
    finally:
        os.close(descriptor)


def copy_file(source: str, destination: str) -> None:
    descriptor = os.open(source, os.O_RDONLY | _BINARY)
    try:
        _write(destination, iter(lambda: os.read(descriptor, 1 << 20), b""))
    finally:
        os.close(descriptor)
