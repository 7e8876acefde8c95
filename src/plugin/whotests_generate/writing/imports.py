"""Writes a test file's imports."""

import ast
import os
import re
import sys
import sysconfig
from collections import defaultdict
from importlib.machinery import PathFinder

from ..cases.formatting import WIDTH


def import_block(statements: list[str], module: str) -> str:
    """In isort's order: the standard library, other packages, and the package under test."""
    plain: dict[int, set[str]] = defaultdict(set)
    members: dict[int, dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
    for statement in statements:
        words = statement.split(" ", 3)
        top = words[1].partition(".")[0]
        section = 2 if top == module.partition(".")[0] else _section_of(top)
        if words[0] == "import":
            plain[section].add(statement)
        else:
            members[section][words[1]].add(words[3])
    sections = []
    for section in sorted({*plain, *members}):
        lines = sorted(plain[section], key=str.lower)
        for origin, found in sorted(members[section].items(), key=lambda pair: pair[0].lower()):
            ordered = sorted(found, key=_isort_key)
            unaliased = [name for name in ordered if " " not in name]
            for group in filter(None, [unaliased, *([name] for name in ordered if " " in name)]):
                line = f"from {origin} import {', '.join(group)}"
                if len(line) > WIDTH:
                    line = f"from {origin} import (\n" + "".join(f"    {name},\n" for name in group) + ")"
                lines.append(line)
        sections.append("\n".join(lines))
    return "\n\n".join(sections)


def joined(first: str, second: str, module: str) -> str:
    """Two files of tests as one, under the first one's docstring. The first may be empty."""
    if not first:
        return second
    statements, bodies = [], []
    for code in (first, second):
        docstring, *nodes = ast.parse(code).body
        imports = [node for node in nodes if isinstance(node, (ast.Import, ast.ImportFrom))]
        for node in imports:
            start = f"from {node.module} import" if isinstance(node, ast.ImportFrom) else "import"
            statements += [f"{start} {ast.unparse(alias)}" for alias in node.names]
        bodies.append("\n".join(code.split("\n")[[docstring, *imports][-1].end_lineno :]).strip())
    heading = first.partition("\n")[0]
    return f"{heading}\n\n{import_block(statements, module)}\n\n\n" + "\n\n\n".join(bodies) + "\n"


def _isort_key(name: str) -> tuple[int, list[str]]:
    kind = 0 if name.isupper() and len(name) > 1 else 1 if name[0].isupper() else 2
    return kind, [part.zfill(9) if part.isdigit() else part for part in re.split(r"(\d+)", name.lower())]


def _section_of(top: str) -> int:
    found = getattr(sys.modules.get(top), "__spec__", None) or PathFinder.find_spec(top)
    origin = (found and found.origin) or ""
    if origin == "frozen":
        return 0
    if "-packages" in origin:
        return 1
    standard = os.path.dirname(sysconfig.get_path("stdlib"))
    return 0 if top in sys.builtin_module_names or origin.startswith(standard) else 2
