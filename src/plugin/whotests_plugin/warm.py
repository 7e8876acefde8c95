"""A process that has started pytest, and waits just before the project's code would be imported.

It imports no library ahead of a run. An import can depend on variables, `sys.path`, warning filters and
patches that plugins and conftest.py set up later, and tests can see what is in `sys.modules`.
"""

from __future__ import annotations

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

from whotests_core import audit
from whotests_core.channel import Channel, Message

from .launch import Launch
from .prefork import MAPPING, Prefork
from .supervisor import supervise_by_thread

CONFIGURATIONS = ("pytest.toml", ".pytest.toml", "pytest.ini", ".pytest.ini")
CONFIGURATIONS_SHARED = ("pyproject.toml", "tox.ini", "setup.cfg")
# Libraries look for it as they are imported, and open it only if it is there.
DOTENV = ".env"
STANDARD_LIBRARY = os.path.dirname(os.__file__) + os.sep
# Loaded on demand in a cold run.
OURS = ("whotests_plugin.reporting.failures", "whotests_plugin.ordering", "ctypes", "select")


class Standby:
    def __init__(self, launch: Launch, channel: Channel, forks: bool, ending: Message) -> None:
        self._launch = launch
        self._channel = channel
        self._forks = forks
        self._ending = ending
        self._started = time.time_ns()
        self._watched: dict[str, tuple[int, ...] | None] = {}
        self._patterns_at_start: set[tuple[str, int]] = set()
        self._is_starting = True
        self._files_read: list[str] = []
        audit.listen("open", self._on_open)

    def await_request(self, config: Any) -> Message:
        """Returns in the process that is to run the tests."""
        self._is_starting = False
        if any(self._launch.project.source_of(file) for file in loaded_files()):
            # A plugin has imported the project's code, whose import must happen anew for every run.
            self._give_up({"event": "stale", "lasting": True})
        for name in OURS:
            with suppress(ImportError):
                importlib.import_module(name)
        re.compile(MAPPING)
        folders = {os.getcwd(), str(config.rootpath)}
        names = (*CONFIGURATIONS, *CONFIGURATIONS_SHARED, DOTENV)
        files = [os.path.join(folder, name) for folder in folders for name in names]
        self._watch([*files, *self._files_read, str(config.inipath or sys.executable), sys.executable])
        self._channel.send({"event": "ready"})
        understudy = None
        while True:
            # A fork has none of the threads, but any lock that they hold.
            if understudy is None and self._forks and threading.active_count() == 1:
                understudy = Prefork(self._channel)
                if understudy.request is not None:
                    return self._begin(understudy.request)
            message = self._channel.receive()
            if message is None:
                os._exit(0)
            if message["do"] == "compile":
                if understudy:
                    understudy.dismiss()
                    understudy = None
                self._compile(message["patterns"])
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

    def _on_open(self, args: tuple[Any, ...], frame: FrameType) -> None:
        """Notes the workspace's files that plugins read as they are imported."""
        name, _, flags = args
        if self._is_starting and not isinstance(name, int) and not flags & (os.O_WRONLY | os.O_RDWR):
            path = os.path.abspath(os.fsdecode(name))
            if not path.endswith(".pyc") and self._launch.project.path_of(path):
                self._files_read.append(path)

    def _give_up(self, message: Message) -> NoReturn:
        self._channel.send(message)
        os._exit(0)

    def _watch(self, more: list[str]) -> None:
        """Notes all that was loaded and can change."""
        files = [file for file in loaded_files() if not is_standard(file)]
        folders = [entry for entry in sys.path if entry.endswith("-packages")]
        for path in (*more, *files, *folders):
            if path not in self._watched:
                status = status_of(path)
                # If it changed while this process started, there is no telling which version was read.
                racy = status and path not in folders and self._started <= status[0] <= time.time_ns()
                self._watched[path] = () if racy else status

    def _compile(self, patterns: list[tuple[str, int]]) -> None:
        """Compiling regular expressions is much of the time that an import takes, and `re` keeps them."""
        with warnings.catch_warnings():
            # One that warns stays out of the cache, so that it warns when the project compiles it.
            warnings.simplefilter("error")
            for pattern, flags in patterns:
                with suppress(Exception):
                    re.compile(pattern, flags)

    def _begin(self, request: Message) -> Message:
        # Finders keep listings of folders, and the project's may have changed.
        for folder in list(sys.path_importer_cache):
            if self._launch.project.prefix_of(os.path.abspath(folder)) is not None:
                del sys.path_importer_cache[folder]
        self._patterns_at_start = set(compiled_patterns())
        return request

    def after_collection(self) -> None:
        """Learns which regular expressions the next process can compile while it waits."""
        self._ending["patterns"] = [
            each for each in compiled_patterns() if each not in self._patterns_at_start
        ]


def loaded_files() -> list[str]:
    found = []
    for module in list(sys.modules.values()):
        try:
            # Not getattr, which would make a lazy module load.
            file = object.__getattribute__(module, "__dict__").get("__file__")
        except AttributeError:
            continue
        if isinstance(file, str):
            found.append(file)
    return found


def compiled_patterns() -> list[tuple[str, int]]:
    keys = list(getattr(re, "_cache", ()))
    return [(key[1], int(key[2])) for key in keys if len(key) == 3 and key[0] is str]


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
