"""Prints what `whotests doctor` needs to know of an environment.

The arguments are the workspace and the names of its top-level packages. None of them is imported.
"""

from __future__ import annotations

import sys
from importlib import metadata, util

from whotests_core.channel import Channel
from whotests_sandbox.fence import why_absent

from .project import Project
from .recording.tracers import choose_tracer
from .supervisor import CAN_FORK

TRACERS = {
    "MonitoringTracer": "sys.monitoring",
    "CoverageTracer": "coverage.py's tracer",
    "PythonTracer": "sys.settrace",
}


def installed_copies(project: Project, packages: list[str]) -> dict[str, str]:
    """The project's packages that Python would import from an installed copy."""
    copies = {}
    for name in packages:
        spec = None if name in sys.modules else util.find_spec(name)
        if spec and spec.origin and "-packages" in spec.origin and not project.path_of(spec.origin):
            copies[name] = spec.origin
    return copies


def main() -> None:
    root, *packages = sys.argv[1:]
    project = Project(root)
    plugins = {
        f"{package.metadata['Name']} {package.version}"
        for package in metadata.distributions()
        if any(entry.group == "pytest11" for entry in package.entry_points)
    }
    facts = {
        "event": "answer",
        "copies": installed_copies(project, packages),
        "plugins": sorted(plugins),
        "recorder": TRACERS[type(choose_tracer(project, branches=False)).__name__],
        "forks": CAN_FORK,
        "unfenced": why_absent(True),
    }
    Channel[object]().send(facts)


if __name__ == "__main__":
    main()
