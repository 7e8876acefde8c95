"""Serves the jobs that start after a plan's fixtures."""

from __future__ import annotations

import json
import os
from collections.abc import Callable
from typing import Any, NamedTuple, NoReturn, Protocol

import pytest
from whotests_core.channel import LineReader
from whotests_frameworks.database_journal import Journal
from whotests_plugin.project import Project
from whotests_plugin.test_ids import without_parameters
from whotests_sandbox.effects import FILE, Effect
from whotests_sandbox.learned import Setting
from whotests_sandbox.undo import UndoLog

from ..children import Children
from ..forking import Stage, serve_lanes
from ..items import Tests
from ..loader import import_changed_code
from ..patch import LiveFunctions, Patch
from ..protocol import Job, Prepare, Refused
from ..trial import Trial
from .files import Saved, put_in_place, use_own_files
from .job_databases import use_own_databases
from .keeper import keep
from .open_files import Closed
from .plans import Plan, make_plans
from .set_up import SetUp


class _Plugin(Protocol):
    def prepare_lane(self, setting: Setting) -> None: ...
    def take(self, job: Job) -> Trial: ...
    def patches(self, job: Job) -> list[Patch]: ...


class Collected(NamedTuple):
    session: pytest.Session
    tests: Tests
    project: Project
    plugin: _Plugin


class PreparedStages:
    """`at_import` is what importing the project left open, which has been closed."""

    def __init__(self, collected: Collected, lanes: int, at_import: Closed | None) -> None:
        self._collected, self._tests, self._lanes, self._at_import = (
            collected,
            collected.tests,
            lanes,
            at_import,
        )
        self._plans = make_plans(collected.session.items, for_all=at_import is not None)

    def tests_by_plan(self) -> list[list[str]]:
        """Without their parameters."""
        return [list(set(map(without_parameters, self._tests.ids_of(plan.items)))) for plan in self._plans]

    def start(self, order: Prepare, worker: Setting, children: Children) -> None:
        """Forks the keeper, which answers the order. A plan's lanes are numbered after those before it."""
        number, plan = order["prepare"], self._plans[order["prepare"]]
        lanes = range((number + 1) * self._lanes, (number + 2) * self._lanes)
        inbox = children.fork(lanes)
        if inbox is None:
            return
        setting: Setting = {**worker, "scratch": os.path.join(worker["scratch"], f"plan-{number}")}

        def work(journal: Journal, report: Callable[..., None], orders: LineReader) -> NoReturn:
            os.close(inbox.fd)
            set_up = SetUp(setting, self._collected.project, journal, report)
            asked = (self._tests.item(choice) for choice in self._tests.choose([order["test"]]))
            item = next(filter(plan.items.__contains__, asked), None)
            if not orders.get() or item is None:
                set_up.give_up("")
            set_up.run(plan, item, self._at_import)
            jobs = _Jobs(self._collected, plan, set_up, json.loads(orders.get()))
            stage = Stage(
                self._collected.plugin.prepare_lane, jobs.prepare, lambda job: jobs.before(job, setting)
            )
            jobs.run(*serve_lanes(Children(children.channel, worker), worker, lanes, orders, stage))

        try:
            keep(Children(children.channel, worker), setting, number, inbox, work)
        finally:
            os._exit(1)


class _Jobs:
    def __init__(self, collected: Collected, plan: Plan, set_up: SetUp, saved: Saved) -> None:
        self._session, self._tests, _, self._plugin = collected
        self._plan, self._set_up, self._saved = plan, set_up, saved
        self._positions = {item: position for position, item in enumerate(self._session.items)}
        self._live = LiveFunctions()

    def prepare(self, job: Job) -> tuple[Any, ...]:
        chosen = self._tests.choose(job["tests"])
        if not self._plan.suits([self._tests.item(each) for each in chosen], self._positions):
            raise Refused("unshared", "Under pytest, these tests do not have the fixtures.")
        patches = self._plugin.patches(job)
        ran = self._set_up.code.functions
        for patch, change in zip(patches, job["changes"]):
            if patch.changes_any(ran.get(change["path"], ())):
                raise Refused("later", "The set-up ran the function.")
            if job["fresh"] and self._live.imported(patch.path):
                raise Refused("later", "The file has been imported.")
        focus = job["trace"] and job["trace"]["focus"]
        if focus and any(line <= focus["lastLine"] for line in ran.get(focus["path"], ())):
            raise Refused("unshared", "The set-up may have run the lines that are to be traced.")
        swaps = [swap for patch in patches for swap in patch.swaps(self._live)]
        return [patch.arguments() for patch in patches], swaps, chosen

    def before(self, job: Job, setting: Setting) -> None:
        if job["terms"]["alone"]:
            try:
                put_in_place(UndoLog(setting["folder"]), setting["scratch"])
            except OSError as error:
                raise Refused("plain", f"The set-up's files cannot be put in place: {error}") from None

    def run(self, job: Job, prepared: tuple[Any, ...]) -> NoReturn:
        trial, set_up = self._plugin.take(job), self._set_up
        use_own_files(trial, self._saved)

        def admits(effect: Effect) -> bool:
            if effect.kind == FILE and effect.target in set_up.allowed_files:
                trial.refuse("plain", f"It changes {effect.target}, which the set-up wrote.")
            return False

        trial.check_first(admits)
        use_own_databases(trial, set_up.templates.servers)
        patches, swaps, chosen = prepared
        import_changed_code([Patch(*patch) for patch in patches])
        self._live.swap(swaps)
        set_up.resume()
        trial.run(self._session, self._tests, chosen, self._plan.holder)
