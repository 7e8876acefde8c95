"""A pytest plugin that watches one plain run, and then writes seeded edits of what the run used.

SEED_KINDS has a pattern of paths for each kind of edit. SEED_OUTPUT gets the edits of each kind, shuffled.
"""

import ast
import json
import os
import random
import re
import sys

ROOT = os.getcwd() + os.sep
ROUTE_CALLS = re.compile(r"path|re_path|register|register_view|get|post|put|delete|APIRouter|\w+APIRouter")
ran, opened = set(), set()


def on_line(code, line):
    ran.add((code.co_filename, line))
    return sys.monitoring.DISABLE


sys.monitoring.use_tool_id(4, "seed_edits")
sys.monitoring.register_callback(4, sys.monitoring.events.LINE, on_line)
sys.monitoring.set_events(4, sys.monitoring.events.LINE)
sys.addaudithook(lambda event, args: opened.add(str(args[0])) if event == "open" else None)


def changed(value):
    if isinstance(value, bool):
        return not value
    return value + 1 if isinstance(value, int) else value + "x"


def python_edits(kind, path, lines):
    tree = ast.parse("".join(lines))
    docstrings = {node.value for node in ast.walk(tree) if isinstance(node, ast.Expr)}
    routes = {
        constant
        for call in ast.walk(tree)
        if isinstance(call, ast.Call) and ROUTE_CALLS.fullmatch(ast.unparse(call.func).split(".")[-1])
        for constant in ast.walk(call)
    }
    for node in ast.walk(tree):
        if kind == "body" and isinstance(node, ast.If):
            node, text = node.test, f"not ({ast.unparse(node.test)})"
        elif kind != "body" and isinstance(node, ast.Constant) and isinstance(node.value, (int, str)):
            if node in docstrings or (kind == "routes" and node not in routes):
                continue
            text = repr(changed(node.value))
        else:
            continue
        line = lines[node.lineno - 1]
        if node.lineno == node.end_lineno and line.isascii() and (ROOT + path, node.lineno) in ran:
            edited = line[: node.col_offset] + text + line[node.end_col_offset :]
            try:
                ast.parse("".join([*lines[: node.lineno - 1], edited, *lines[node.lineno :]]))
            except SyntaxError:
                continue
            yield node.lineno, edited


def template_edits(lines):
    for number, line in enumerate(lines, 1):
        for pattern, text in ((r"{% if ", "{% if not "), (r"{{.*?}}", "x"), (r"{% url '", "{% url 'x")):
            if re.search(pattern, line):
                yield number, re.sub(pattern, text, line, count=1)


def pytest_unconfigure():
    files = sorted(each[len(ROOT) :] for each in opened | {name for name, _ in ran} if each.startswith(ROOT))
    # Django looks for a template by opening it.
    files = [*filter(os.path.isfile, files)]
    found = {}
    for kind, pattern in json.loads(os.environ["SEED_KINDS"]).items():
        found[kind] = []
        for path in filter(re.compile(pattern).fullmatch, files):
            with open(path, encoding="utf-8") as file:
                lines = file.readlines()
            edits = template_edits(lines) if kind == "templates" else python_edits(kind, path, lines)
            found[kind] += [{"kind": kind, "path": path, "line": line, "text": text} for line, text in edits]
        random.Random(15).shuffle(found[kind])
    with open(os.environ["SEED_OUTPUT"], "w") as file:
        json.dump(found, file)
