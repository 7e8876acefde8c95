"""Seeded edits to a project. An edit maps paths to their new text, or to None to delete them."""

import ast
import random
import sysconfig
from collections import defaultdict
from pathlib import Path

FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)


def splice(text, node, replacement):
    lines = text.encode().splitlines(keepends=True)
    start = sum(map(len, lines[: node.lineno - 1])) + node.col_offset
    end = sum(map(len, lines[: node.end_lineno - 1])) + node.end_col_offset
    return (text.encode()[:start] + replacement.encode() + text.encode()[end:]).decode()


def other_value(value):
    if isinstance(value, bool) or value is None:
        return repr(not value)
    return repr(value + 1) if isinstance(value, (int, float)) else repr("x" + str(value))


def literal_edits(expression):
    formatted = [node for node in ast.walk(expression) if isinstance(node, ast.JoinedStr)]
    literals = [node for node in ast.walk(expression) if isinstance(node, ast.Constant)]
    usable = [] if formatted else [node for node in literals if node.value is not ...]
    return [(node, other_value(node.value)) for node in usable[:3]]


def body_edits(statement):
    if isinstance(statement, (ast.If, ast.While)):
        return [(statement.test, f"not ({ast.unparse(statement.test)})")]
    if isinstance(statement, (ast.Return, ast.Assign, ast.AugAssign)) and statement.value:
        whole = [] if isinstance(statement.value, ast.Constant) else [(statement.value, "None")]
        return literal_edits(statement.value)[:1] or whole
    is_call = isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Call)
    return [(statement, "pass")] if is_call or isinstance(statement, ast.Raise) else []


def python_edits(node, classes, scope="module"):
    """Yields (kind, node, replacement)."""
    for child in ast.iter_child_nodes(node):
        found = []
        if scope == "function":
            found = [("body", *edit) for edit in body_edits(child)]
        elif isinstance(child, (ast.Assign, ast.AnnAssign)) and child.value:
            kind = "constant" if scope == "module" else "class attribute"
            found = [(kind, *edit) for edit in literal_edits(child.value)]
        elif isinstance(child, (ast.Import, ast.ImportFrom)) and child.col_offset == 0:
            found = [("import", child, "pass")]
        elif isinstance(child, FUNCTIONS):
            defaults = filter(None, child.args.defaults + child.args.kw_defaults)
            found = [("default", *edit) for each in defaults for edit in literal_edits(each)]
            found += [("decorator", each, "(lambda f: f)") for each in child.decorator_list]
        elif isinstance(child, ast.ClassDef):
            inherited = {name for base in child.bases for name in classes.get(ast.unparse(base), ())}
            last = child.body[-1]
            for name in sorted(inherited - classes[child.name]):
                if last.lineno > child.lineno and not getattr(last, "decorator_list", None):
                    added = f"def {name}(self, *args, **kwargs):\n{' ' * last.col_offset}    return None\n"
                    place = ast.Pass(lineno=last.lineno, col_offset=last.col_offset)
                    place.end_lineno, place.end_col_offset = last.lineno, last.col_offset
                    found.append(("override", place, added + " " * last.col_offset))
        yield from found
        if not isinstance(child, ast.expr):
            inner = "class" if isinstance(child, ast.ClassDef) and scope != "function" else scope
            yield from python_edits(child, classes, "function" if isinstance(child, FUNCTIONS) else inner)


def candidates(groups):
    """`groups` maps a glob to the kind of its edits; an empty kind names each edit by what it changes."""
    by_kind = defaultdict(list)
    for pattern, label in groups.items():
        texts = {path.as_posix(): path.read_text() for path in sorted(Path().glob(pattern)) if path.is_file()}
        trees = {path: ast.parse(text) for path, text in texts.items() if path.endswith(".py")}
        classes = {
            node.name: {each.name for each in node.body if isinstance(each, FUNCTIONS)}
            for tree in trees.values()
            for node in ast.walk(tree)
            if isinstance(node, ast.ClassDef)
        }
        for path, text in texts.items():
            if label == "new test":
                by_kind[label].append({path: text + "\n\ndef test_added():\n    assert not __name__\n"})
                by_kind[label].append({path[:-3] + "_more.py": "def test_added():\n    assert 0\n"})
            elif label == "doctest":
                lines = text.split("\n")
                for number in (i for i, line in enumerate(lines) if ">>>" in line):
                    edited = [
                        *lines[:number],
                        lines[number].replace(">>> ", ">>> not "),
                        *lines[number + 1 :],
                    ]
                    by_kind[label].append({path: "\n".join(edited)})
            elif label == "configuration":
                for option in ("filterwarnings = error", "usefixtures = absent", "pythonpath = checks"):
                    by_kind[label].append({path: text.replace("pythonpath = .\n", "") + option + "\n"})
            elif path in trees:
                for kind, node, replacement in python_edits(trees[path], classes):
                    by_kind[label or kind].append((path, text, node, replacement))
            else:
                by_kind[label] += [{path: "7" + text}, {path: ""}, {path: None}]
    return by_kind


def package_edits():
    site = Path(sysconfig.get_path("purelib")).relative_to(Path.cwd()).as_posix()
    for version in (2, 3, 4):
        metadata = f"Metadata-Version: 2.1\nName: taxes\nVersion: {version}\n"
        yield {
            f"{site}/taxes-1.dist-info/METADATA": None,
            f"{site}/taxes-{version}.dist-info/METADATA": metadata,
            f"{site}/taxes.py": f"RATE = {version}\n",
        }


def seeded_edits(groups, with_packages):
    """Every edit, as (kind, edit), in a fixed order: the kinds take turns, and bodies have four."""
    by_kind = candidates(groups)
    if with_packages:
        by_kind["package"] = list(package_edits())
    for kind, edits in by_kind.items():
        random.Random(kind).shuffle(edits)
    while any(by_kind.values()):
        for kind in [*sorted(by_kind), "body", "body", "body"]:
            if by_kind.get(kind):
                edit = by_kind[kind].pop()
                yield kind, edit if isinstance(edit, dict) else {edit[0]: splice(*edit[1:])}
