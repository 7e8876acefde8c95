"""What keeps a session from being divided among forks."""

from __future__ import annotations

import sys
import threading
from typing import Any

from ..prerequisites import has_ordering_plugin
from ..recording.descriptors import Descriptors
from ..recording.isolation import may_serve_tests

#: Options whose plugins gather something in the process that runs a test, or need one process.
_OPTIONS = {
    "cov_source": "--cov",
    "update_snapshots": "--snapshot-update",
    "snapshot_update": "--snapshot-update",
    "inline_snapshot": "--inline-snapshot",
    "report_log": "--report-log",
    "stepwise": "--stepwise",
    "testmon": "--testmon",
}
#: Their connections are made by compiled code, so a recording does not show which tests share a database.
_UNSEEN_DRIVERS = ("psycopg", "psycopg2", "MySQLdb", "pyodbc", "pymssql", "oracledb", "duckdb")


def obstacle(config: Any, descriptors: Descriptors) -> str | None:
    """It completes "The tests ran in one process, because…"."""
    if option := next((flag for name, flag in _OPTIONS.items() if getattr(config.option, name, None)), None):
        return f"{option} needs that"
    if has_ordering_plugin(config):
        return "a plugin orders them"
    if any(map(may_serve_tests, threading.enumerate())):
        return "importing them starts a thread"
    if descriptors.obstacle():
        return "importing them leaves a file or a connection open"
    driver = next((name for name in _UNSEEN_DRIVERS if name in sys.modules), None)
    return (
        f"they may share a database through {driver}"
        if driver and not django_makes_databases(config)
        else None
    )


def django_makes_databases(config: Any) -> bool:
    """Whether pytest-django's own fixture makes the test database, so that each worker can have one."""
    settings = getattr(sys.modules.get("django.conf"), "settings", None)
    owners = [
        each
        for each in config.pluginmanager.get_plugins()
        if "django_db_setup" in getattr(each, "__dict__", ())
    ]
    are_theirs = [getattr(each, "__name__", "").startswith("pytest_django") for each in owners]
    return bool(settings and settings.configured and owners) and all(are_theirs)
