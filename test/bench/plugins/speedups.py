"""A pytest plugin with our speed-ups of pytest alone, to tell them from what recording costs."""

import os
import sys

import pytest

sys.path.append(os.path.join(os.path.dirname(__file__), "../../../src/plugin"))

from whotests_plugin import pytest_speedups


@pytest.hookimpl(tryfirst=True)
def pytest_sessionstart(session):
    pytest_speedups.drop_progress_line(session.config)
    session.config.pluginmanager.register(pytest_speedups.UnreadTracebacks(session.config))


def pytest_collection_finish(session):
    pytest_speedups.remember_hook_proxies(session)
    pytest_speedups.share_locations(session.items)
