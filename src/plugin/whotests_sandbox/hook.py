"""The first layer: Python's audit events, as effects. It knows the line of code that causes each."""

from __future__ import annotations

import functools
import os as patchable_os
import re
import sys
import threading
import weakref
from collections.abc import Callable, Iterable
from types import FrameType
from typing import Any, Optional
from urllib.parse import unquote

from whotests_core import audit
from whotests_core.programs import caller_of, runs_python, will_record, words_of
from whotests_core.unpatched import os

from . import drivers
from .effects import (
    CONNECT,
    LISTEN,
    PROGRAM,
    SIGNAL,
    SQLITE_SIDE_FILES,
    SYSTEM,
    WRITING,
    Effect,
    on_file,
    on_port,
    on_rename,
    on_unix_socket,
)
from .processes import is_own

#: Raises to stop the effect.
Check = Callable[[Effect, FrameType], None]

_Places = list[tuple[str, int, Optional[int], bool]]
#: By event: the verb, the places of the path and of its folder's descriptor, and whether a link is followed.
_FILE_EVENTS: dict[str, _Places] = {
    "os.chflags": [("change the flags of", 0, None, True)],
    "os.chmod": [("change the mode of", 0, 2, True)],
    "os.chown": [("change the owner of", 0, 3, True)],
    "os.link": [("link to", 0, 2, True), ("create", 1, 3, False)],
    "os.mkdir": [("create", 0, 2, False)],
    "os.remove": [("delete", 0, 1, False)],
    "os.removexattr": [("change the attributes of", 0, None, True)],
    "os.rmdir": [("delete", 0, 1, False)],
    "os.setxattr": [("change the attributes of", 0, None, True)],
    "os.symlink": [("create", 1, 2, False)],
    "os.truncate": [("truncate", 0, None, True)],
    "os.utime": [("change the times of", 0, 3, True)],
    "shutil.rmtree": [("delete", 0, 1, False)],
    "_winapi.CopyFile2": [("write", 1, None, True)],
}
_SYSTEM_EVENTS = (
    *("os.startfile", "socket.sethostname", "syslog.syslog", "webbrowser.open"),
    *("winreg.CreateKey", "winreg.DeleteKey", "winreg.DeleteValue", "winreg.SetValue"),
)
#: These modules start programs only to ask about the machine.
_MACHINE_QUERIES = ("platform", "ctypes.util", "uuid")
#: The detail of a program that is a Python which will install this hook too.
HOOKED_PYTHON = "python"


class Denied(audit.Refusal, PermissionError):
    """For a check to raise where code should be able to carry on without the effect."""


class Hook:
    """An audit hook cannot be removed: this holds for the rest of the process."""

    def __init__(self, fenced: bool, child_variable: str = "", scratch: str = "") -> None:
        """A Python that is started with `child_variable` in its environment installs a hook of its own."""
        #: Until it is set, nothing is checked.
        self.check: Check | None = None
        self._fenced, self._child_variable = fenced, child_variable
        #: Paths that start like this are left to the fence, which saves resolving them twice.
        self._left_to_fence = (scratch + os.sep,) if fenced and scratch else ()
        self._state = threading.local()
        self._children: weakref.WeakSet[Any] = weakref.WeakSet()

    def install(self) -> None:
        for event, places in _FILE_EVENTS.items():
            self._on(event, functools.partial(self._on_paths, places))
        for event in _SYSTEM_EVENTS:
            self._on(event, functools.partial(_on_system, event))
        self._on("open", self._on_open)
        self._on("os.rename", lambda args, _: on_rename(_path(args[0], args[2]), _path(args[1], args[3])))
        self._on("sqlite3.connect", lambda args, _: on_sqlite(os.fsdecode(args[0])))
        self._on("socket.bind", functools.partial(_on_socket, LISTEN))
        for event in ("socket.connect", "socket.sendto", "socket.sendmsg"):
            self._on(event, functools.partial(_on_socket, CONNECT))
        self._on("subprocess.Popen", self._on_popen)
        for event in ("os.exec", "os.posix_spawn"):
            self._on(event, lambda args, frame: self._on_program(args[0], args[1], None, args[2], frame))
        self._on("os.spawn", lambda args, frame: self._on_program(args[1], args[2], None, args[3], frame))
        self._on("os.system", lambda args, frame: self._on_program("sh", ["sh", args[0]], None, None, frame))
        self._on("os.kill", lambda args, _: self._on_signal(args[0], args[1]))
        self._on("os.killpg", lambda args, _: self._on_signal(-args[0], args[1]))
        drivers.watch(self._report, self._fenced)
        if not self._fenced:
            self._on("ctypes.dlsym", _on_c_function)
            self._wrap_unaudited()

    def _on(self, event: str, effects_of: Callable[[tuple[Any, ...], FrameType], Iterable[Effect]]) -> None:
        audit.listen(
            event, lambda args, frame: self._report(effects_of(args, frame) if self.check else (), frame)
        )

    def _report(self, effects: Iterable[Effect], frame: FrameType) -> None:
        # The check itself saves files, which raises more events.
        if not effects or not self.check or getattr(self._state, "is_checking", False):
            return
        self._state.is_checking = True
        try:
            for effect in effects:
                self.check(effect, frame)
        finally:
            self._state.is_checking = False

    def _on_open(self, args: tuple[Any, ...], _: FrameType) -> list[Effect]:
        path, mode, flags = args
        if not flags & WRITING or isinstance(path, int):
            return []
        name = os.fsdecode(path)
        # The event of os.open leaves out the folder that a relative path starts from.
        if mode is None and not os.path.isabs(name):
            if self._fenced:
                return []
            name = _path(name, getattr(self._state, "folder", None))
        return self._on_file("write", name, True)

    def _on_paths(self, places: _Places, args: tuple[Any, ...], _: FrameType) -> list[Effect]:
        effects = []
        for verb, path, folder, follows_link in places:
            descriptor = args[folder] if folder is not None and folder < len(args) else None
            if args[path] not in ("", b""):
                effects += self._on_file(verb, _path(args[path], descriptor), follows_link)
        return effects

    def _on_file(self, verb: str, path: str, follows_link: bool) -> list[Effect]:
        return [] if path.startswith(self._left_to_fence) else on_file(verb, path, follows_link)

    def _on_popen(self, args: tuple[Any, ...], frame: FrameType) -> list[Effect]:
        self._children.add(frame.f_locals["self"])
        effects = self._on_program(args[0], args[1], args[2], args[3], frame)
        if frame.f_locals["p2cread"] in (-1, getattr(frame.f_locals["self"], "_devnull", -1)):
            return effects
        return [each._replace(unseen="it is given input") for each in effects]

    def _on_program(self, program: Any, words: Any, cwd: Any, env: Any, frame: FrameType) -> list[Effect]:
        # subprocess may use os.posix_spawn, after its own event.
        if caller_of(frame).startswith(_MACHINE_QUERIES) or frame.f_code.co_name == "_posix_spawn":
            return []
        words = words_of(words)
        name = os.fsdecode(program or words[0])
        variables = {os.fsdecode(k): os.fsdecode(v) for k, v in (os.environ if env is None else env).items()}
        folder = os.path.abspath(os.fsdecode(cwd or "."))
        places = [folder] if os.sep in name else os.get_exec_path(variables)
        found = (os.path.join(place, name) for place in places)
        path = os.path.realpath(next(filter(os.path.isfile, found), "")) if name else ""
        target = path if os.path.isfile(path) else name
        if runs_python(name) and will_record(words[1:], variables, self._child_variable):
            return [Effect(PROGRAM, "start", target, HOOKED_PYTHON)]
        variables.pop("PYTEST_CURRENT_TEST", None)
        surroundings = [folder, *sorted(f"{key}={value}" for key, value in variables.items())]
        return [Effect(PROGRAM, "start", target, "\0".join(words[1:]) + "\0\0" + "\0".join(surroundings))]

    def _on_signal(self, pid: int, number: int) -> list[Effect]:
        # On Windows, any signal ends the process.
        if (number == 0 and sys.platform != "win32") or any(abs(pid) == each.pid for each in self._children):
            return []
        return [] if is_own(pid, os.getpid()) else [Effect(SIGNAL, "send a signal to", f"process {pid}")]

    def _wrap_unaudited(self) -> None:
        def open_in_folder(*args: Any, dir_fd: int | None = None, **options: Any) -> int:
            self._state.folder = dir_fd
            try:
                return os.open(*args, dir_fd=dir_fd, **options)
            finally:
                self._state.folder = None

        def create(original: Callable[..., Any], path: Any, *args: Any, **options: Any) -> Any:
            self._report(on_file("create", _path(path, options.get("dir_fd")), False), sys._getframe(1))
            return original(path, *args, **options)

        if os.open in os.supports_dir_fd:
            patchable_os.open = open_in_folder
            os.supports_dir_fd.add(open_in_folder)
        for name in ("mkfifo", "mknod"):
            if hasattr(os, name):
                setattr(patchable_os, name, functools.partial(create, getattr(os, name)))


def _path(path: Any, folder: int | None) -> str:
    if isinstance(path, int):
        return path_of_descriptor(path)
    name = os.fsdecode(path)
    return name if folder is None or folder < 0 else os.path.join(path_of_descriptor(folder), name)


def path_of_descriptor(descriptor: int) -> str:
    if sys.platform == "darwin":
        import fcntl

        return os.fsdecode(fcntl.fcntl(descriptor, fcntl.F_GETPATH, bytes(1024)).rstrip(b"\0"))
    link = os.readlink(f"/proc/self/fd/{descriptor}") if sys.platform == "linux" else ""
    return link if link.startswith("/") else os.devnull  # A pipe or a socket.


def _on_system(event: str, *_: object) -> list[Effect]:
    return [Effect(SYSTEM, "call", event)]


def on_sqlite(database: str) -> list[Effect]:
    if database.startswith("file:"):
        location, _, query = database[5:].partition("?")
        if {"mode=memory", "mode=ro", "immutable=1"} & set(query.split("&")):
            return []
        database = unquote(re.sub(r"^//[^/]*(/(?=[A-Za-z]:))?", "", location))
    if database in ("", ":memory:"):
        return []
    return [
        each._replace(target=each.target + suffix)
        for each in on_file("write", database, True)
        for suffix in ("", *SQLITE_SIDE_FILES)
    ]


def _on_socket(kind: str, args: tuple[Any, ...], frame: FrameType) -> list[Effect]:
    address = args[1]
    # On Windows, asyncio's event loop wakes itself through a loopback pair of sockets.
    if address is None or frame.f_code.co_name.endswith("socketpair"):
        return []
    if not isinstance(address, tuple):
        return on_unix_socket(kind, os.fsdecode(address))
    return on_port(kind, address[0], address[1]) if isinstance(address[0], str) else []


def _on_c_function(args: tuple[Any, ...], frame: FrameType) -> list[Effect]:
    """Calls through ctypes raise no event, so the project's own code may not look a function up."""
    while frame.f_back and frame.f_globals.get("__name__") == "ctypes":
        frame = frame.f_back
    filename = frame.f_code.co_filename
    if "-packages" in filename or filename.startswith((os.path.dirname(os.__file__), "<frozen")):
        return []
    return [Effect(SYSTEM, "call", f"the C function {args[1]}", unseen="it is not Python")]
