"""Prints where our arcs and those of coverage.py differ: `compare_arcs.py FOLDER PROGRAMS`."""

import json
import os
import sys
from pathlib import Path

from coverage.python import PythonFileReporter
from random_programs import exercise, program
from whotests_plugin.project import Project
from whotests_plugin.recording.branch_monitoring import BranchTracer

import coverage

PHASES = range(12)


def arcs_by_coverage(path, code):
    measure, functions, found = coverage.Coverage(None, branch=True, include=path, config_file=False), {}, []
    exec(code, functions)
    measure.start()
    for phase in PHASES:
        measure.switch_context(str(phase))
        exercise(functions, phase)
    measure.stop()
    data = measure.get_data()
    for phase in PHASES:
        data.set_query_context(str(phase))
        found.append(set(data.arcs(path)))
    return found, PythonFileReporter(path, measure)


def our_arcs(tracer, code):
    functions = {}
    tracer.watch(code)
    exec(code, functions)
    tracer.take()
    for phase in PHASES:
        exercise(functions, phase)
        yield {arc for _, flat in tracer.take() for arc in zip(flat[::2], flat[1::2])}


def main(folder, count):
    os.environ["COVERAGE_CORE"] = "ctrace"
    tracer = BranchTracer(Project(folder), 4)
    tracer.start()
    result = {"arcs": 0, "branches": 0, "lines": [], "wrong branches": [], "other arcs": []}
    for seed in range(int(count)):
        path, text = os.path.realpath(f"{folder}/program_{seed}.py"), program(seed)
        Path(path).write_text(text)
        theirs, reporter = arcs_by_coverage(path, compile(text, path, "exec"))
        possible = {arc for arc in reporter.arcs() if reporter.exit_counts().get(arc[0], 0) > 1}
        for phase, pair in enumerate(zip(our_arcs(tracer, compile(text, path, "exec")), theirs)):
            lines = [{line for arc in arcs for line in arc if line > 0} for arcs in pair]
            branches = [reporter.translate_arcs(arcs) & possible for arcs in pair]
            arcs = [{(start, end) for start, end in arcs if start != end} for arcs in pair]
            result["arcs"] += len(arcs[1])
            result["branches"] += len(branches[1])
            for name, (ours, right) in {
                "lines": lines,
                "wrong branches": branches,
                "other arcs": arcs,
            }.items():
                result[name] += [
                    [seed, phase, each, "extra" if each in ours else "lost"] for each in ours ^ right
                ]
    print(json.dumps(result))


main(*sys.argv[1:])
