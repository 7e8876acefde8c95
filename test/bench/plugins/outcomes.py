"""A pytest plugin that writes each test's outcome, in the order of running, once all have ended."""

import json


def pytest_terminal_summary(terminalreporter):
    reports = [
        (report.start, report.nodeid, outcome)
        for outcome in ("passed", "skipped", "xfailed", "xpassed", "error", "failed")
        for report in terminalreporter.stats.get(outcome, ())
        if hasattr(report, "start") and not hasattr(report, "context")
    ]
    with open(".venv/outcomes.json", "w") as file:
        json.dump(list({test: outcome for _, test, outcome in sorted(reports)}.items()), file)
