"""Has the user's own ruff, where there is one, fix and format the tests as their project wants."""

import importlib.util
import shutil
import subprocess
import sys
from contextlib import suppress

STEPS = (["check", "--fix-only", "--unsafe-fixes"], ["format"])


class Ruff:
    """Must be made before the guard is installed, which allows no new process. They wait for their input."""

    def __init__(self, test_path: str) -> None:
        command = [sys.executable, "-m", "ruff"] if importlib.util.find_spec("ruff") else []
        if program := shutil.which("ruff"):
            command = [program]
        self._processes = []
        for step in STEPS if command else ():
            words = [*command, *step, "--no-cache", "--stdin-filename", test_path]
            with suppress(OSError):
                self._processes.append(subprocess.Popen(words, stdin=subprocess.PIPE, stdout=subprocess.PIPE))

    def tidy(self, code: str) -> str:
        for process in self._processes:
            assert process.stdin and process.stdout
            with suppress(OSError, UnicodeError):
                with process.stdin:
                    process.stdin.write(code.encode())
                output = process.stdout.read().decode().replace("\r\n", "\n")
                if process.wait() == 0 and output.strip():
                    code = output
        return code
