"""Keeps plugins from deleting, or failing on, what belongs to the tests that a run leaves out."""

from __future__ import annotations

import sys
from collections.abc import Generator
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .protocol import Request

import pytest

# Options that check or delete on the assumption that all tests ran, and the values that turn that off.
WHOLE_SUITE_OPTIONS = {
    # syrupy
    "warn_unused_snapshots": True,
    "disable_unused_snapshots": True,
    # pytest-split
    "clean_durations": False,
}


def is_partial(request: Request) -> bool:
    """Whether something besides its list of tests leaves some out."""
    return any(request.get(name) for name in ("keyword", "marker", "shard", "collectOnly", "alone"))


class PartialRun:
    """A run is partial by request, or becomes so: it stops early, or a file cannot be collected."""

    def __init__(self, config: pytest.Config, partial: bool) -> None:
        self._config = config
        self._partial = partial
        if partial:
            waive_coverage_threshold(config)

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed:
            self._partial = True
            waive_coverage_threshold(self._config)

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, error: object) -> None:
        """A pytest-xdist worker that crashed has told no plugin what its tests used."""
        self._partial |= bool(error)

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_sessionfinish(self, session: pytest.Session, exitstatus: int) -> Generator[None, Any, None]:
        """Plugins prune in this hook or after it."""
        came_to_end = exitstatus in (pytest.ExitCode.OK, pytest.ExitCode.TESTS_FAILED)
        was_cut_short = session.shouldfail or session.shouldstop or not came_to_end
        if self._partial or was_cut_short:
            for spare in (
                set_options,
                keep_syrupy_snapshots,
                keep_inline_snapshots,
                keep_snapshottest_snapshots,
            ):
                spare(self._config)
        yield

    def make_partial(self) -> None:
        self._partial = True

    def pytest_keyboard_interrupt(self) -> None:
        """Also called for pytest.exit(), which can give any exit status."""
        self._partial = True


def waive_coverage_threshold(config: pytest.Config) -> None:
    cov = config.pluginmanager.get_plugin("_cov")
    if cov is not None:
        cov.options.cov_fail_under = 0


def set_options(config: pytest.Config) -> None:
    options = vars(config.option)
    options.update({name: value for name, value in WHOLE_SUITE_OPTIONS.items() if name in options})


def keep_syrupy_snapshots(config: pytest.Config) -> None:
    """Older releases have no option that keeps unused snapshots during an update."""
    session = getattr(config, "_syrupy", None)
    if session is not None:
        session.remove_unused_snapshots = lambda *args, **kwargs: None


def keep_inline_snapshots(config: pytest.Config) -> None:
    """`trim` removes the values and external files that no test of this run used."""
    current = getattr(sys.modules.get("inline_snapshot.pytest_plugin"), "state", None)
    if current is not None:
        state = current()
        state.update_flags.trim = False
        if hasattr(state, "flags"):
            state.flags = set(state.flags) - {"trim"}


def keep_snapshottest_snapshots(config: pytest.Config) -> None:
    module = sys.modules.get("snapshottest.module")
    if module is not None:
        module.SnapshotModule.delete_unvisited = lambda self: None
