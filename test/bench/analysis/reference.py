"""Prints, for each file named on stdin, its definitions by Python's ast, with radon's complexity."""

import ast
import json
import sys
import warnings

from radon.visitors import ComplexityVisitor


def definitions(parent, prefix=""):
    for node in ast.iter_child_nodes(parent):
        if not isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)):
            yield from definitions(node, prefix)
            continue
        visitor = ComplexityVisitor.from_ast(node)
        if isinstance(node, ast.ClassDef):
            complexity, parameters = visitor.classes[0].real_complexity, []
        else:
            complexity, args = visitor.functions[0].complexity, node.args
            every = [*args.posonlyargs, *args.args, args.vararg, *args.kwonlyargs, args.kwarg]
            parameters = [[arg.arg, arg.annotation is not None] for arg in every if arg]
        yield {
            "name": prefix + node.name,
            "line": node.lineno,
            "complexity": complexity,
            "parameters": parameters,
        }
        yield from definitions(node, f"{prefix}{node.name}::")


warnings.simplefilter("ignore")
found = {}
for path in sys.stdin.read().splitlines():
    with open(path, "rb") as file:
        found[path] = list(definitions(ast.parse(file.read())))
json.dump(found, sys.stdout)
