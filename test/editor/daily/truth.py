"""Runs plain pytest under coverage.py in the current folder, and writes what they found to truth.json."""

import json
from pathlib import Path

import pytest

import coverage

SOURCES = ["prices.py", "orders.py"]
outcomes = {}
unloaded = []


class Observer:
    def pytest_collectreport(self, report):
        if report.failed:
            unloaded.append(report.nodeid)

    def pytest_runtest_logstart(self, nodeid):
        measurement.switch_context(nodeid)

    def pytest_runtest_logreport(self, report):
        if report.when == "call" or report.failed:
            outcomes[report.nodeid] = report.outcome


measurement = coverage.Coverage(data_file=None, include=SOURCES)
with measurement.collect():
    pytest.main(["--continue-on-collection-errors", "-q", "-p", "no:cacheprovider"], [Observer()])
lines = {name: measurement.get_data().contexts_by_lineno(str(Path(name).resolve())) for name in SOURCES}
percent = None if unloaded else round(measurement.report())
truth = {"outcomes": outcomes, "unloaded": unloaded, "lines": lines, "percent": percent}
Path("truth.json").write_text(json.dumps(truth))
