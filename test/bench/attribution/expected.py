"""Prints what coverage.py's own API says about the .coverage in the working directory.

For each Python file: its counts as `coverage report` has them, and for each function the tests that ran
a line of its body. Functions are found with `ast`, so nothing here rests on WhoTests' parser.
"""

import ast
import io
import json
import os
from collections import defaultdict

import coverage


def bodies(node, prefix=""):
    """Each function's name and the lines of its body. A one-line function's is the line of its `def`."""
    for child in ast.iter_child_nodes(node):
        if not isinstance(child, (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)):
            yield from bodies(child, prefix)
            continue
        if not isinstance(child, ast.ClassDef):
            first = child.body[0]
            start = min(part.lineno for part in [first, *getattr(first, "decorator_list", [])])
            yield prefix + child.name, range(start, child.end_lineno + 1)
        yield from bodies(child, f"{prefix}{child.name}::")


def node_id(context):
    """pytest-cov adds a phase to the id. `dynamic_context` gives a dotted name."""
    if "|" in context:
        return context.rpartition("|")[0]
    parts = context.split(".")
    end = next(i for i in range(len(parts)) if os.path.isfile(os.path.join(*parts[: i + 1]) + ".py")) + 1
    return "/".join(parts[:end]) + ".py::" + "::".join(parts[end:])


def report(measurement, paths):
    """The percentage that `coverage report` prints for each file, and under TOTAL."""
    text = io.StringIO()
    measurement.set_option("report:precision", 4)
    measurement.report(paths, file=text, show_missing=False, skip_covered=False, skip_empty=False)
    rows = (row.split() for row in text.getvalue().splitlines() if row.endswith("%"))
    return {row[0].replace(os.sep, "/"): float(row[-1][:-1]) for row in rows}


measurement = coverage.Coverage()
measurement.load()
data = measurement.get_data()
paths = [path for path in data.measured_files() if path.endswith(".py") and os.path.isfile(path)]
functions = defaultdict(set)
for path in paths:
    contexts = data.contexts_by_lineno(path)
    with open(path, "rb") as source:
        tree = ast.parse(source.read())
    for name, lines in bodies(tree):
        element = f"{os.path.relpath(path).replace(os.sep, '/')}::{name}"
        functions[element] |= {node_id(c) for line in lines for c in contexts.get(line, []) if c}
print(json.dumps({"functions": functions, "percentages": report(measurement, paths)}, default=sorted))
