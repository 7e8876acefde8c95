"""A process that has started pytest, and waits just before the project's code would be imported."""

from __future__ import annotations

import gc
import importlib
import os
import re
import sys
import threading
import time
import warnings
from contextlib import suppress
from types import FrameType
from typing import Any, NoReturn

from . import audit
from .channel import Channel, Message
from .launch import Launch
from .supervisor import supervise_by_thread
from .understudy import MAPPING, Understudy

CONFIGURATIONS = ("pytest.toml", ".pytest.toml", "pytest.ini", ".pytest.ini")
CONFIGURATIONS_SHARED = ("pyproject.toml", "tox.ini", "setup.cfg")
# They patch the standard library, and must do so before anything else has imported it.
PATCHERS = ("gevent", "eventlet")
STANDARD_LIBRARY = os.path.dirname(os.__file__) + os.sep
# Of the standard library, importing these does something.
NEVER_PRELOADED = ("__main__", "__mp_main__", "this", "antigravity")
# Loaded on demand in a cold run.
OURS = ("whotests_plugin.failures", "whotests_plugin.ordering", "ctypes", "select")


class Standby:
    def __init__(self, launch: Launch, channel: Channel, forks: bool, ending: Message) -> None:
        self._launch = launch
        self._channel = channel
        self._forks = forks
        self._ending = ending
        self._started = time.time_ns()
        self._watched: dict[str, tuple[int, ...] | None] = {}
        self._preloaded: set[str] = set()
        self._at_start: set[object] = set()
        self._environment_changed = False

    def await_request(self, config: Any) -> Message:
        """Returns in the process that is to run the tests."""
        for name in OURS:
            self._import(name)
        re.compile(MAPPING)
        folders = {os.getcwd(), str(config.rootpath)}
        files = [os.path.join(f, name) for f in folders for name in CONFIGURATIONS + CONFIGURATIONS_SHARED]
        self._watch([*files, str(config.inipath or sys.executable), sys.executable])
        self._channel.send({"event": "ready"})
        understudy = None
        while True:
            # A fork has none of the threads, but any lock that they hold.
            if understudy is None and self._forks and threading.active_count() == 1:
                understudy = Understudy(self._channel)
                if understudy.request is not None:
                    return self._begin(understudy.request)
            message = self._channel.receive()
            if message is None:
                os._exit(0)
            if message["do"] == "preload":
                if understudy:
                    understudy.dismiss()
                    understudy = None
                self._compile(message["patterns"])
                self._preload(message["modules"])
            elif message["do"] == "run":
                if any(status_of(path) != status for path, status in self._watched.items()):
                    self._give_up({"event": "stale"})
                if understudy is None:
                    self._channel.send({"event": "spent"})
                    supervise_by_thread(self._channel, self._launch.stack_file)
                    return self._begin(message)
                understudy.run(message)
                understudy = None
                self._channel.send({"event": "ready"})

    def _give_up(self, message: Message) -> NoReturn:
        self._channel.send(message)
        os._exit(0)

    def _watch(self, more: list[str]) -> None:
        """Notes all that was loaded and can change: packages, and any plugin that is the project's own."""
        files = [file for _, file in loaded_modules() if not is_standard(file)]
        folders = [entry for entry in sys.path if entry.endswith("-packages")]
        for path in (*more, *files, *folders):
            if path not in self._watched:
                status = status_of(path)
                # If it changed while this process started, there is no telling which version was read.
                racy = status and path not in folders and self._started <= status[0] <= time.time_ns()
                self._watched[path] = () if racy else status

    def _import(self, name: str) -> bool:
        """False if it is not as good as the project's own import would be."""
        # pytest would show the warning, or make it an error.
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            try:
                importlib.import_module(name)
            except BaseException:
                return False
        return not caught

    def _compile(self, patterns: list[tuple[str, int]]) -> None:
        """Compiling regular expressions is much of the time that an import takes, and `re` keeps them."""
        with warnings.catch_warnings():
            # One that warns stays out of the cache, so that it warns when the project compiles it.
            warnings.simplefilter("error")
            for pattern, flags in patterns:
                with suppress(Exception):
                    re.compile(pattern, flags)

    def _preload(self, names: list[str]) -> None:
        project = self._launch.project
        self._started = time.time_ns()
        for name in names:
            if name in sys.modules:
                continue
            before = len(sys.modules)
            sound = self._import(name)
            new = loaded_modules(before)
            if not sound or any(project.path_of(file) for _, file in new):
                self._give_up({"event": "stale", "reject": name.partition(".")[0]})
            self._preloaded.update(module.partition(".")[0] for module, file in new if not is_standard(file))
        self._watch([])
        gc.freeze()

    def _begin(self, request: Message) -> Message:
        # Finders keep listings of folders, and the project's may have changed.
        for folder in list(sys.path_importer_cache):
            if self._launch.project.prefix_of(os.path.abspath(folder)) is not None:
                del sys.path_importer_cache[folder]
        audit.listen("os.putenv", self._on_putenv)
        self._at_start = {*sys.modules, *compiled_patterns()}
        return request

    def _on_putenv(self, args: tuple[Any, ...], frame: FrameType) -> None:
        above: FrameType | None = frame
        while above and not self._launch.project.source_of(above.f_code.co_filename):
            if above.f_code.co_name == "<module>" or above.f_globals.get("__name__") == "pluggy._callers":
                return
            above = above.f_back
        self._environment_changed |= above is not None

    def after_collection(self) -> None:
        """Makes sure that preloading changed nothing, and learns what the next process can preload."""
        project = self._launch.project
        folders = [entry for entry in sys.path if project.prefix_of(os.path.abspath(entry)) is not None]
        own = {name.removesuffix(".py") for f in folders if os.path.isdir(f) for name in os.listdir(f)}
        patched = any(name in sys.modules for name in PATCHERS)
        # A package may read a variable as it is imported, and the project may mean to set it first.
        unsafe = patched or self._environment_changed
        if self._preloaded & own or (unsafe and self._preloaded):
            self._give_up({"event": "stale", "forget": True})
        modules = [
            name
            for name, file in loaded_modules()
            if name not in self._at_start
            and name.partition(".")[0] not in (*own, *NEVER_PRELOADED)
            and (is_standard(file) or (not unsafe and "-packages" + os.sep in file))
            and is_plainly_importable(name)
        ]
        patterns = [pattern for pattern in compiled_patterns() if pattern not in self._at_start]
        self._ending.update(modules=[] if patched else modules, patterns=patterns)


def loaded_modules(start: int = 0) -> list[tuple[str, str]]:
    """Names and files, in the order of loading."""
    found = []
    for name, module in list(sys.modules.items())[start:]:
        try:
            # Not getattr, which would make a lazy module load.
            file = object.__getattribute__(module, "__dict__").get("__file__")
        except AttributeError:
            continue
        if isinstance(file, str):
            found.append((name, file))
    return found


def compiled_patterns() -> list[tuple[str, int]]:
    keys = list(getattr(re, "_cache", ()))
    return [(key[1], int(key[2])) for key in keys if len(key) == 3 and key[0] is str]


def is_plainly_importable(name: str) -> bool:
    """Not an alias, nor a module whose assertions pytest rewrites."""
    spec = object.__getattribute__(sys.modules[name], "__dict__").get("__spec__")
    return getattr(spec, "name", None) == name and type(spec.loader).__name__.endswith("FileLoader")


def is_standard(file: str) -> bool:
    return file.startswith(STANDARD_LIBRARY) and "-packages" + os.sep not in file


def status_of(path: str) -> tuple[int, ...] | None:
    try:
        if path.endswith("-packages"):
            return (hash(frozenset(os.listdir(path)) - {"__pycache__"}),)
        status = os.stat(path)
    except OSError:
        return None
    # uv links packages from its cache, and each new link elsewhere moves the change time.
    changed = status.st_ctime_ns if status.st_nlink == 1 else status.st_mtime_ns
    return changed, status.st_mtime_ns, status.st_size, status.st_ino
