"""Keeps calls with invented arguments from doing damage. It stops accidents, not hostile code."""

from __future__ import annotations

import errno
import importlib
import os
import sys
import tempfile
from contextlib import suppress
from typing import Any, Callable

MEGABYTE = 1 << 20
WRITING = os.O_WRONLY | os.O_RDWR | os.O_APPEND | os.O_CREAT | os.O_TRUNC

# For each event, where its paths are among its arguments, each with the place of its folder's descriptor.
WRITES: dict[str, list[tuple[int, int | None]]] = {
    "os.chflags": [(0, None)],
    "os.chmod": [(0, 2)],
    "os.chown": [(0, 3)],
    "os.link": [(0, 2), (1, 3)],
    "os.mkdir": [(0, 2)],
    "os.remove": [(0, 1)],
    "os.removexattr": [(0, None)],
    "os.rename": [(0, 2), (1, 3)],
    "os.rmdir": [(0, 1)],
    "os.setxattr": [(0, None)],
    "os.symlink": [(1, 2)],
    "os.truncate": [(0, None)],
    "os.utime": [(0, 3)],
    "shutil.rmtree": [(0, 1)],
    "_winapi.CopyFile2": [(1, None)],
}
PROCESSES = {
    *("os.exec", "os.fork", "os.forkpty", "os.posix_spawn", "os.spawn", "os.startfile", "os.system"),
    *("os.kill", "os.killpg", "pty.spawn", "subprocess.Popen", "webbrowser.open", "_winapi.CreateProcess"),
}
NETWORK = {
    *("socket.bind", "socket.connect", "socket.sendmsg", "socket.sendto", "socket.sethostname"),
    *("socket.getaddrinfo", "socket.gethostbyaddr", "socket.gethostbyname", "socket.getnameinfo"),
}
SYSTEM = {"syslog.syslog", "winreg.CreateKey", "winreg.DeleteKey", "winreg.DeleteValue", "winreg.SetValue"}
READS = {"os.listdir", "os.scandir"}
WATCHED = {"open", "sqlite3.connect", *WRITES, *PROCESSES, *NETWORK, *SYSTEM, *READS}


class Blocked(PermissionError):
    """An OSError, so that an import which can do without what was blocked carries on."""


class Guard:
    """An audit hook cannot be removed: this holds for the rest of the process."""

    def __init__(self, scratch: str) -> None:
        self.scratch = os.path.realpath(scratch)
        self.folder = os.path.join(self.scratch, f"run-{os.getpid()}")
        self._temporary = os.path.join(self.scratch, f"tmp-{os.getpid()}")
        self.blocked: list[tuple[str, str]] = []
        self.used_files = False
        self.read_elsewhere = False
        self.wrote_home = False
        self._own_descriptors = 2

    def install(self) -> None:
        home = os.path.join(self.scratch, f"home-{os.getpid()}")
        for folder in (home, self._temporary, self.folder):
            os.makedirs(folder, exist_ok=True)
        for name in ("HOME", "USERPROFILE", "APPDATA", "LOCALAPPDATA"):
            os.environ[name] = home
        for name in ("TMPDIR", "TEMP", "TMP"):
            os.environ[name] = self._temporary
        tempfile.tempdir = None
        os.chdir(self.folder)
        sys.dont_write_bytecode = True
        free = os.open(os.devnull, os.O_RDONLY)
        os.close(free)
        self._own_descriptors = free - 1
        self._cover_unaudited()
        limit("RLIMIT_FSIZE", 64 * MEGABYTE)
        limit("RLIMIT_CORE", 0)
        limit_memory(4096)
        sys.addaudithook(self._audit)

    def _audit(self, event: str, args: tuple[Any, ...]) -> None:
        if event not in WATCHED:
            return
        if event == "open":
            self._open(args[0], args[2])
        elif event in WRITES:
            for path, folder in WRITES[event]:
                self._write(args[path], args[folder] if folder is not None and folder < len(args) else None)
        elif event in READS:
            self._read(args[0] or ".")
        elif event == "sqlite3.connect":
            database = os.fsdecode(args[0])
            if database.startswith("file:"):
                database = "" if "memory" in database else database[5:].partition("?")[0]
            if database not in ("", ":memory:"):
                self._write(database)
        elif event in PROCESSES:
            self._block("process", f"{event} {args[0]!s:.60}" if args else event)
        elif event in SYSTEM:
            self._block("write", event)
        # On Windows, asyncio's event loop wakes itself through a loopback pair of sockets.
        elif not sys._getframe(1).f_code.co_name.endswith("socketpair"):
            self._block("network", f"{args[:2] if event.startswith('socket.get') else args[1]!s:.60}")

    def _open(self, path: Any, flags: int) -> None:
        if isinstance(path, int):
            # An invented number must not close our own streams.
            if 0 <= path <= self._own_descriptors:
                raise OSError(errno.EBADF, "Bad file descriptor")
        elif flags & WRITING:
            self._write(path)
        else:
            self._read(path)

    def _read(self, path: Any) -> None:
        if isinstance(path, int):
            return
        name = os.fsdecode(path)
        if not os.path.isabs(name) or name.startswith(self.scratch):
            self.used_files = self.used_files or not name.endswith((".py", ".pyc", ">"))
        elif os.path.dirname(name.rstrip("/\\")) in ("", os.sep):
            # An invented path such as "/" shows this machine, which no test should pin.
            self.read_elsewhere = True

    def _write(self, path: Any, folder: int | None = None) -> None:
        if isinstance(path, int):
            if not os.path.exists(f"/proc/self/fd/{path}"):
                return
            path = f"/proc/self/fd/{path}"
        name = os.fsdecode(path)
        if name == os.devnull:
            return
        if folder is not None and folder >= 0 and os.path.exists(f"/proc/self/fd/{folder}"):
            name = os.path.join(f"/proc/self/fd/{folder}", name)
        real = os.path.realpath(name)
        if not os.path.normcase(real).startswith(os.path.normcase(self.scratch) + os.sep):
            self._block("write", real)
        if not real.startswith((self.folder + os.sep, self._temporary)):
            self.wrote_home = True
        self.used_files = True

    def _block(self, kind: str, detail: str) -> None:
        if len(self.blocked) < 1000:
            self.blocked.append((kind, detail))
        raise Blocked(f"WhoTests blocked this while generating tests ({kind}: {detail})")

    def _cover_unaudited(self) -> None:
        """These raise no audit event."""
        checks: list[tuple[str, str, Callable[..., None]]] = [
            ("_posixsubprocess", "fork_exec", lambda *_: self._block("process", "multiprocessing")),
            ("os", "mkfifo", lambda path, *_: self._write(path)),
            ("os", "mknod", lambda path, *_: self._write(path)),
            ("os", "write", lambda descriptor, *_: self._open(descriptor, 0) if descriptor > 2 else None),
            ("os", "close", lambda descriptor: self._open(descriptor, 0)),
        ]
        for module, name, check in checks:
            with suppress(ImportError, AttributeError):
                owner = importlib.import_module(module)
                setattr(owner, name, _checked(getattr(owner, name), check))


def _checked(function: Callable[..., Any], check: Callable[..., None]) -> Callable[..., Any]:
    def checked(*args: Any, **options: Any) -> Any:
        check(*(args or options.values()))
        return function(*args, **options)

    return checked


def limit(name: str, value: int) -> None:
    with suppress(ImportError, ValueError, OSError):
        import resource

        kind = getattr(resource, name)
        resource.setrlimit(kind, (value, resource.getrlimit(kind)[1]))


def limit_memory(megabytes: int) -> None:
    """Allows that much more than is in use. Only Linux enforces it; elsewhere time limits bound memory."""
    with suppress(OSError), open("/proc/self/statm") as status:
        limit("RLIMIT_AS", int(status.read().split()[0]) * os.sysconf("SC_PAGE_SIZE") + megabytes * MEGABYTE)
