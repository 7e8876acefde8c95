"""What an audit event tells of a program that is being started, and of the module that asked for it."""

from __future__ import annotations

import sys

from .unpatched import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from types import FrameType
    from typing import Any

# Holds the sitecustomize through which Python subprocesses load WhoTests.
STARTUP_FOLDER = os.path.join(os.path.dirname(os.path.dirname(__file__)), "whotests_plugin", "startup")
# These modules open files and start programs on behalf of their caller.
INTERMEDIARIES = (
    *("pathlib", "os", "glob", "tokenize", "codecs", "configparser", "iniconfig", "zipfile", "zipimport"),
    *("subprocess", "contextlib"),
)


def caller_of(frame: FrameType) -> str:
    """The name of the module that an operation was done for."""
    while True:
        module: str = frame.f_globals.get("__name__", "")
        is_between = module.partition(".")[0] in INTERMEDIARIES or module.endswith(".child_environment")
        if not is_between or frame.f_back is None:
            return module
        frame = frame.f_back


def words_of(command: Any) -> list[str]:
    """The words of a command, which arrives as a list or, on Windows, as one string.

    A string is split exactly as far as the program and its options, which hold no quotation marks.
    """
    if not isinstance(command, (str, bytes, os.PathLike)):
        return [*map(os.fsdecode, command)]
    parts = os.fsdecode(command).split('"')
    return [word for i, part in enumerate(parts) for word in ([part] if i % 2 else part.split())]


def runs_python(program: str) -> bool:
    if program == sys.executable or os.path.basename(program).lower().startswith("python"):
        return True
    folders = [""] if os.sep in program else os.get_exec_path()
    for path in (os.path.join(folder, program) for folder in folders):
        if os.path.isfile(path):
            script = os.open(path, os.O_RDONLY)
            first = os.read(script, 200).partition(b"\n")[0]
            os.close(script)
            return first.startswith(b"#!") and b"python" in first and b" -" not in first
    return False


def will_record(arguments: list[str], env: Mapping[Any, Any], variable: str) -> bool:
    """Whether a Python that is started like this finds our sitecustomize."""
    return reads_environment(arguments) and variable in env and STARTUP_FOLDER in env.get("PYTHONPATH", "")


def reads_environment(arguments: list[str]) -> bool:
    """False if -I, -E or -S keeps Python from reading PYTHONPATH or importing sitecustomize."""
    for word in arguments:
        if not word.startswith("-") or word.startswith(("-c", "-m")):
            break
        if word[1:2] not in "-WX" and set(word) & set("IES"):
            return False
    return True
