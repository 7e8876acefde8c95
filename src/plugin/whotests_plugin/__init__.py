"""Runs pytest for WhoTests: reports events, and records what each test runs.

`python -m whotests_plugin` is the entry, and `-p whotests_plugin.plugin` its way into pytest.
Subprocesses of tests import this package too, so it imports nothing here.
"""
