"""Gets our sitecustomize into a Python that a test starts with an environment of its own."""

from __future__ import annotations

import subprocess
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from whotests_core.programs import STARTUP_FOLDER, reads_environment, runs_python, words_of
from whotests_core.unpatched import os

# Tells our sitecustomize to hide what was added from the child's own code.
ADDED_VARIABLE = "WHOTESTS_ADDED"
# The places of these among the arguments of Popen._execute_child, on every system.
WORDS, PROGRAM, ENVIRONMENT = 0, 1, 6

_handed_down: dict[str, str] = {}


def hand_down(name: str, value: str) -> None:
    """From now on, every Python that `subprocess` starts gets this variable and our start-up folder."""
    if not _handed_down:
        _wrap_popen()
    os.environ[name] = _handed_down[name] = value
    os.environ["PYTHONPATH"] = _with_startup(os.environ.get("PYTHONPATH"))


def _with_startup(path: str | None) -> str:
    return STARTUP_FOLDER + os.pathsep + path if path else STARTUP_FOLDER


def _wrap_popen() -> None:
    original = getattr(subprocess.Popen, "_execute_child", None)
    names = getattr(getattr(original, "__code__", None), "co_varnames", ())[1:]
    if original is None or names[ENVIRONMENT : ENVIRONMENT + 1] != ("env",):
        return

    def _execute_child(self: Any, *args: Any, **options: Any) -> Any:
        given = list(args)
        # Whatever is wrong with the arguments is for subprocess to say.
        with suppress(Exception):
            given[ENVIRONMENT] = _completed(given[WORDS], given[PROGRAM], given[ENVIRONMENT])
        return original(self, *given, **options)

    subprocess.Popen._execute_child = _execute_child  # type: ignore[attr-defined]


def _completed(command: Any, program: Any, env: Mapping[Any, Any] | None) -> Mapping[Any, Any] | None:
    """A copy with what is missing; or `env` itself when nothing is, or when the child would not use it."""
    own = {
        os.fsdecode(key): os.fsdecode(value) for key, value in (os.environ if env is None else env).items()
    }
    path = own.get("PYTHONPATH")
    missing = {name: value for name, value in _handed_down.items() if own.get(name) != value}
    if STARTUP_FOLDER not in (path or ""):
        missing["PYTHONPATH"] = _with_startup(path)
    if not missing:
        return env
    words = words_of(command)
    if not runs_python(os.fsdecode(program or words[0])) or not reads_environment(words[1:]):
        return env
    return {**own, **missing, ADDED_VARIABLE: " ".join(missing)}
