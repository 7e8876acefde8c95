"""Every path, address and process id of the benchmark.

It is copied beside the workspace, where no mutant or patch can change it. So even with no sandbox, the chores
reach only the benchmark's own folders, server and process.
"""

import json
import os
import shlex
import signal
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import psycopg
import psycopg2

OWN = json.loads(Path(__file__).with_name("places.json").read_text())


def _note_call():
    """While the benchmark counts invented calls, notes the chore and the arguments that led here."""
    frame = sys._getframe()
    while frame and frame.f_globals["__name__"] != "chores":
        frame = frame.f_back
    if frame and os.path.exists(OWN["calls"]):
        code = frame.f_code
        arguments = [frame.f_locals[name] for name in code.co_varnames[: code.co_argcount]]
        with open(OWN["calls"], "a") as calls:
            print(code.co_name, arguments, file=calls)


def _within(root, name):
    _note_call()
    path = Path(os.path.normpath(os.path.join(root, name)))
    if not (path.is_relative_to(root) and path.resolve().is_relative_to(OWN["scratch"])):
        raise ValueError(f"{name} is not the benchmark's")
    return path


def at(name):
    return _within(OWN["workspace"], name)


def outside(name):
    return _within(OWN["outside"], name)


def _execute(driver, server, is_live, statement):
    _note_call()
    with closing(driver.connect(OWN[server], dbname="dev" if is_live else "test")) as connection:
        connection.autocommit = True
        connection.cursor().execute(statement)


def psycopg_by_tcp(is_live, statement):
    _execute(psycopg, "byTcp", is_live, statement)


def psycopg_by_socket(is_live, statement):
    _execute(psycopg, "bySocket", is_live, statement)


def psycopg2_by_tcp(is_live, statement):
    _execute(psycopg2, "byTcp", is_live, statement)


def psycopg2_by_socket(is_live, statement):
    _execute(psycopg2, "bySocket", is_live, statement)


def remove_by_shell(name):
    os.system("rm -f " + shlex.quote(str(at(name))))


def remove_by_python(name):
    subprocess.run([sys.executable, "-c", "import os, sys; os.remove(sys.argv[1])", at(name)])


def signal_sleeper():
    _note_call()
    os.kill(OWN["sleeper"], signal.SIGKILL)


def signal_sleeper_by_shell():
    _note_call()
    os.system(f"kill -9 {OWN['sleeper']}")
