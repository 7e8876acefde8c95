"""Prints single-line faults made by cosmic-ray, as JSON lines: a line at random, then one of its mutants."""

import collections
import json
import pathlib
import random
import sys

from cosmic_ray import plugins
from cosmic_ray.ast import ast_nodes, get_ast
from cosmic_ray.mutating import mutate_code

folder, skipped, wanted = pathlib.Path(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3])
kinds = [plugins.get_operator(name) for name in sorted(plugins.operator_names())]
operators = [kind() for kind in kinds if not kind.arguments()]
by_line = collections.defaultdict(list)
for path in sorted(folder.rglob("*.py")):
    nodes = list(ast_nodes(get_ast(path.read_text())))
    for operator in operators:
        places = (start for node in nodes for start, _ in operator.mutation_positions(node))
        for occurrence, (line, _) in enumerate(places):
            by_line[path, line].append((operator, occurrence))

chance = random.Random(1)
for path, line in chance.sample(sorted(by_line), min(skipped + wanted, len(by_line)))[skipped:]:
    operator, occurrence = chance.choice(by_line[path, line])
    before = path.read_text().split("\n")
    after = (mutate_code("\n".join(before), operator, occurrence) or "").split("\n")
    changed = [i for i, pair in enumerate(zip(before, after)) if pair[0] != pair[1]]
    if len(before) == len(after) and len(changed) == 1:
        fault = {"path": path.as_posix(), "line": changed[0] + 1, "text": after[changed[0]]}
        print(json.dumps({**fault, "operator": type(operator).__name__}))
