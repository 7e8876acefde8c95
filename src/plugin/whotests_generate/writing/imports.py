"""Writes a test file's imports."""

from __future__ import annotations

import os
import re
import sys
import sysconfig
from collections import defaultdict

from ..cases.formatting import WIDTH


def import_block(statements: list[str], module: str) -> str:
    """In isort's order: the standard library, other packages, and the package under test."""
    plain: dict[int, set[str]] = defaultdict(set)
    members: dict[int, dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
    for statement in statements:
        words = statement.split(" ", 3)
        top = words[1].partition(".")[0]
        section = 2 if top == module.partition(".")[0] else 0 if _is_standard(top) else _section_of(top)
        if words[0] == "import":
            plain[section].add(statement)
        else:
            members[section][words[1]].add(words[3])
    sections = []
    for section in sorted({*plain, *members}):
        lines = sorted(plain[section], key=str.lower)
        for origin, found in sorted(members[section].items(), key=lambda pair: pair[0].lower()):
            ordered = sorted(found, key=_isort_key)
            for group in filter(
                None,
                [[name for name in ordered if " " not in name], *([name] for name in ordered if " " in name)],
            ):
                line = f"from {origin} import {', '.join(group)}"
                lines.append(
                    line
                    if len(line) <= WIDTH
                    else f"from {origin} import (\n" + "".join(f"    {name},\n" for name in group) + ")"
                )
        sections.append("\n".join(lines))
    return "\n\n".join(sections)


def _isort_key(name: str) -> tuple[int, list[str]]:
    kind = 0 if name.isupper() and len(name) > 1 else 1 if name[0].isupper() else 2
    return kind, [part.zfill(9) if part.isdigit() else part for part in re.split(r"(\d+)", name.lower())]


def _is_standard(top: str) -> bool:
    origin = getattr(sys.modules.get(top), "__file__", None)
    return top in sys.builtin_module_names or bool(
        origin
        and origin.startswith(os.path.dirname(sysconfig.get_path("stdlib")))
        and "-packages" not in origin
    )


def _section_of(top: str) -> int:
    return 1 if "-packages" in (getattr(sys.modules.get(top), "__file__", None) or "") else 2
