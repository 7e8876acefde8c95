"""For each seeded edit, appends to a file what fails in the full suite and what pytest-testmon selects.

Run in a checkout: truth.py PLAN_AS_JSON. It resumes where the file ends.
"""

import contextlib
import gc
import itertools
import json
import os
import shutil
import signal
import sys
import time
from pathlib import Path

import pytest
import spare_testmon  # noqa: F401 - it patches testmon
import testmon.pytest_testmon  # noqa: F401 - loaded once, before the forks
from edits import seeded_edits
from listener import Listener

PLAN = json.loads(sys.argv[1])
CPU_LIMIT = 30
OPTIONS = ["-q", "--tb=no", "--assert=plain", "--continue-on-collection-errors"]


def run_pytest(*args):
    """None when it hangs or crashes."""
    reader, writer = os.pipe()
    child = os.fork()
    if child == 0:
        signal.setitimer(signal.ITIMER_PROF, CPU_LIMIT)
        for descriptor in (1, 2):
            os.dup2(os.open(os.devnull, os.O_WRONLY), descriptor)
        listener = Listener()
        try:
            if pytest.main([*OPTIONS, *args], plugins=[listener]) in (3, 4):
                listener.seen["broken"].append("")
            with os.fdopen(writer, "w") as pipe:
                json.dump(listener.seen, pipe)
        finally:
            os._exit(0)
    os.close(writer)
    with os.fdopen(reader) as pipe:
        answer = pipe.read()
    os.waitpid(child, 0)
    return json.loads(answer) if answer else None


def write(name, text):
    path = Path(name)
    if text is None:
        path.unlink(missing_ok=True)
        with contextlib.suppress(OSError):
            path.parent.rmdir()
    else:
        path.parent.mkdir(exist_ok=True)
        path.write_text(text)


@contextlib.contextmanager
def applied(edit):
    before = {name: (Path(name).read_text(), os.stat(name)) for name in edit if os.path.exists(name)}
    try:
        for name, text in edit.items():
            write(name, text)
        yield
    finally:
        for name in edit:
            text, stats = before.get(name, (None, None))
            write(name, text)
            if stats:
                # Its cached bytecode is valid again.
                os.utime(name, ns=(stats.st_atime_ns, stats.st_mtime_ns))


def main():
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    deadline = time.monotonic() + PLAN["seconds"]
    output = Path(PLAN["output"])
    database = output.with_suffix(".testmon")
    working = output.with_suffix(".working")
    os.environ["TESTMON_DATAFILE"] = str(working / "data")
    gc.freeze()
    if not output.exists():
        working.mkdir(exist_ok=True)
        assert not run_pytest("--testmon")["broken"]
        shutil.copytree(working, database, dirs_exist_ok=True)
        output.write_text(json.dumps(run_pytest()) + "\n")
    baseline, *done = map(json.loads, output.read_text().splitlines())
    assert not baseline["failed"] and not baseline["broken"], baseline["failed"] + baseline["broken"]
    breaking = sum("testmon" in each for each in done)
    sys.dont_write_bytecode = True
    os.environ["PYTHONDONTWRITEBYTECODE"] = "1"
    for kind, edit in itertools.islice(seeded_edits(PLAN["groups"], PLAN["packages"]), len(done), None):
        if breaking >= PLAN["edits"] or time.monotonic() > deadline:
            break
        entry = {"kind": kind}
        with applied(edit):
            truth = run_pytest()
            if truth and (truth["failed"] or truth["broken"]):
                shutil.rmtree(working)
                shutil.copytree(database, working)
                peer = run_pytest("--testmon", "--collect-only")
                entry.update(
                    edit=edit, failed=sorted(set(truth["failed"])), broken=truth["broken"], testmon=peer
                )
                breaking += 1
        with output.open("a") as lines:
            lines.write(json.dumps(entry) + "\n")


main()
