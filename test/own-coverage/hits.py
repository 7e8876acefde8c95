"""Logs each line of the plugin when it first runs.

It needs Python 3.12, and cannot see inside a tracer's callbacks, which thus count as not run.
"""

import fcntl
import functools
import os
import re
import sys
from contextlib import suppress

TOOL = 0
OURS = re.compile(r"/whotests_(plugin/.*|mutants/.*|generate/.*|snippet|launch)\.py$")
monitoring, write = sys.monitoring, os.write
# Far above the descriptors that tests and the guard count on.
opened = os.open("hits.log", os.O_WRONLY | os.O_APPEND | os.O_CREAT)
log = fcntl.fcntl(opened, fcntl.F_DUPFD_CLOEXEC, 900)
os.close(opened)
seen = set()


def on_start(code, _offset):
    if OURS.search(code.co_filename):
        monitoring.set_local_events(TOOL, code, monitoring.events.LINE)
    return monitoring.DISABLE


def on_line(code, line):
    place = f"src/plugin{OURS.search(code.co_filename)[0]}:{line}\n"
    if place not in seen:
        seen.add(place)
        with suppress(OSError):
            write(log, place.encode())
    return monitoring.DISABLE


def add_audit_hook(hook, add=sys.addaudithook):
    """Python hides an audit hook's lines unless it is marked. A partial adds no frame."""
    marked = functools.partial(hook)
    marked.__cantrace__ = True
    add(marked)


sys.addaudithook = add_audit_hook
monitoring.use_tool_id(TOOL, "own coverage")
monitoring.register_callback(TOOL, monitoring.events.PY_START, on_start)
monitoring.register_callback(TOOL, monitoring.events.LINE, on_line)
monitoring.set_events(TOOL, monitoring.events.PY_START)
