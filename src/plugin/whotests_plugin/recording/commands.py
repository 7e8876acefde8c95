"""Finds the files that a command names: its program, its script and its arguments."""

from __future__ import annotations

from whotests_core.unpatched import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Mapping
    from typing import Any

SHELL_SEPARATORS = str.maketrans({**dict.fromkeys(";|&()<`\"'=", " "), ">": " > "})
# The word after one of these is a file that the program writes.
OUTPUT_MARKS = (">", "-o", "--out", "--output")
# Programs of the system that read no file of a project but those among their arguments.
SIMPLE_PROGRAMS = frozenset(
    os.path.join(folder, name)
    for folder in ("/bin", "/usr/bin")
    for name in ("cat", "echo", "false", "head", "less", "more", "sleep", "tail", "tr", "true", "uname")
)


def places_of_program(program: str, folder: str, env: Mapping[Any, Any] | None) -> Iterator[str]:
    """Where the system looks for a program, up to the place where it is."""
    for entry in [""] if os.path.dirname(program) else os.get_exec_path(env):
        path = os.path.join(folder, entry, program)
        yield path
        if os.path.isfile(path):
            return


def files_named_by(arguments: list[str], folder: str) -> Iterator[str]:
    """The existing files among the arguments. One of them may be a whole command for a shell."""
    previous = ""
    for argument in arguments:
        is_file = os.path.isfile(os.path.join(folder, argument))
        for word in [argument] if is_file else argument.translate(SHELL_SEPARATORS).split():
            if previous not in OUTPUT_MARKS and os.path.isfile(os.path.join(folder, word)):
                yield os.path.join(folder, word)
            previous = word


def script_of(arguments: list[str]) -> list[str]:
    """Of Python's arguments, the file that it runs, if it runs one."""
    for previous, word in zip(["", *arguments], arguments):
        if word.startswith(("-c", "-m")):
            break
        if not word.startswith("-") and previous not in ("-W", "-X"):
            return [word]
    return []
