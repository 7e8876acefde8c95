"""Prints what Python's ast and coverage.py say about each file named on stdin, one JSON object a line."""

import ast
import json
import sys
import time
import warnings

from coverage.python import PythonFileReporter

import coverage

DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)


def definitions(node, prefix="", in_class=False):
    for child in ast.iter_child_nodes(node):
        if isinstance(child, DEFINITIONS):
            is_class = isinstance(child, ast.ClassDef)
            kind = "class" if is_class else "method" if in_class else "function"
            name = prefix + child.name
            is_async = isinstance(child, ast.AsyncFunctionDef)
            yield [kind, name, child.lineno, child.end_lineno, is_async, len(child.decorator_list)]
            yield from definitions(child, name + "::", is_class)
        elif not isinstance(child, ast.expr):
            yield from definitions(child, prefix, in_class)


def imports(tree):
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (f"{each.name}  {each.asname or ''}" for each in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = "." * node.level + (node.module or "")
            yield from (f"{module} {each.name} {each.asname or ''}" for each in node.names)


def describe(path, measurer):
    started = time.process_time()
    reporter = PythonFileReporter(path, measurer)
    statements = sorted(reporter.lines())
    exits = {line: [] for line, count in reporter.exit_counts().items() if count > 1}
    for start, end in sorted(reporter.arcs()):
        if start in exits and end not in reporter.excluded_lines():
            exits[start].append(end)
    excused = sorted(reporter.no_branch_lines() & exits.keys())
    seconds = time.process_time() - started
    tree = ast.parse(reporter.source())
    return {
        "path": path,
        "seconds": seconds,
        "compiler": {
            "lazyAnnotations": sys.version_info >= (3, 14),
            "keepsDeadCode": sys.version_info < (3, 12),
        },
        "definitions": list(definitions(tree)),
        "imports": sorted(imports(tree)),
        "statements": statements,
        "branches": sorted(exits.items()),
        "excused": excused,
    }


def main():
    warnings.simplefilter("ignore")
    measurer = coverage.Coverage(config_file=sys.argv[1] if len(sys.argv) > 1 else False)
    for path in sys.stdin.read().splitlines():
        try:
            print(json.dumps(describe(path, measurer)))
        except Exception as error:
            print(json.dumps({"path": path, "error": str(error)}))


main()
