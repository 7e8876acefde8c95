"""A pytest plugin: for some random tests, the locals at one random line of each, by sys.settrace alone."""

import json
import os
import random
import sys

from _pytest.runner import runtestprotocol

SOURCE, COUNT, OUTPUT = (os.environ[f"PLAIN_TRACE_{name}"] for name in ("SOURCE", "COUNT", "OUTPUT"))
PASSES, ITEMS = 5, 5


def describe(value, depth=2):
    """A `text` for a plain value; a `size` and `parts` for a container; `parts` for an object."""
    kind = type(value)
    described = {"type": kind.__name__}
    if value is None or kind in (bool, int, float) or (kind in (str, bytes) and len(value) < 1000):
        described["text"] = repr(value)
    elif kind in (list, tuple, dict, set, frozenset):
        described["size"] = len(value)
        if depth and kind in (list, tuple):
            described["parts"] = {str(i): describe(each, depth - 1) for i, each in enumerate(value[:ITEMS])}
        elif depth and kind is dict:
            keys = [key for key in value if type(key) in (str, int)][:ITEMS]
            described["parts"] = {repr(key): describe(value[key], depth - 1) for key in keys}
    elif depth and not isinstance(value, type) and type(getattr(value, "__dict__", None)) is dict:
        described["parts"] = {name: describe(each, depth - 1) for name, each in list(vars(value).items())}
    return described


def watch(item):
    choice, seen, last = random.Random(item.nodeid), set(), {}
    found = {"test": item.nodeid}

    def trace(frame, event, _):
        code = frame.f_code
        if not code.co_filename.startswith(SOURCE) or not code.co_flags & 1:
            return None
        place = (code.co_filename, frame.f_lineno)
        if event == "call":
            last.pop(id(frame), None)
        # A loop within one line counts as one pass.
        if event == "line" and last.get(id(frame)) != place:
            last[id(frame)] = place
            if place not in seen:
                seen.add(place)
                if choice.randrange(len(seen)) == 0:
                    found.update(file=place[0], line=place[1], passes=[], count=0)
            if place == (found["file"], found["line"]):
                found["count"] += 1
                if len(found["passes"]) < PASSES:
                    names = {name: each for name, each in frame.f_locals.items() if name.isidentifier()}
                    names.pop("__class__", None)
                    found["passes"].append({name: describe(each) for name, each in names.items()})
        return trace

    sys.settrace(trace)
    runtestprotocol(item, log=False, nextitem=None)
    sys.settrace(None)
    return found


def outcome(item):
    outcomes = {report.outcome for report in runtestprotocol(item, log=False, nextitem=None)}
    return {"outcome": next(each for each in ("failed", "skipped", "passed") if each in outcomes)}


def in_fork(work, item):
    reading, writing = os.pipe()
    if os.fork() == 0:
        try:
            with open(writing, "w") as pipe:
                json.dump(work(item), pipe)
        finally:
            os._exit(0)
    os.close(writing)
    with open(reading) as pipe:
        text = pipe.read()
    os.wait()
    return json.loads(text or "{}")


def pytest_runtestloop(session):
    items, pairs = list(session.items), []
    random.Random(1).shuffle(items)
    for item in items:
        if len(pairs) < int(COUNT) and "line" in (found := in_fork(watch, item)):
            pairs.append({**found, **in_fork(outcome, item)})
    with open(OUTPUT, "w") as file:
        json.dump(pairs, file)
    return True
