"""Moves a job to its own copies of the databases."""

from __future__ import annotations

import functools
import hashlib
import os
from collections.abc import Collection

from whotests_frameworks import adapters
from whotests_frameworks.database_journal import Journal
from whotests_frameworks.databases import Copies
from whotests_sandbox.effects import DATABASE, PROGRAM, Effect

from ..trial import Trial


def use_own_databases(trial: Trial, templates: Collection[str] = ()) -> None:
    """`templates` are those that the job's fixtures were set up on."""
    catalog, give_up = trial.job["catalog"], functools.partial(trial.refuse, "plain")
    if catalog is None:
        return
    try:
        Journal(catalog["journal"]).hold()
    except FileNotFoundError:
        give_up("The templates have been dropped.")
    lane = hashlib.sha256(os.fsencode(trial.scratch)).hexdigest()[:10]
    migrates = any(change["path"] in catalog["inputs"] for change in trial.job["changes"])
    copies = Copies(catalog, trial.scratch, give_up, lane, migrates)

    def admits(effect: Effect) -> bool:
        # What does not go through the framework would see other data than what does.
        if effect.kind == DATABASE and effect.target in (*templates, *catalog["replaced"]):
            give_up(f"It connects to {effect.target} by itself.")
        if effect.kind == PROGRAM and catalog["replaced"]:
            give_up("It starts a program, which would use the original database.")
        return copies.owns(effect)

    trial.check_first(admits)
    for framework, part in adapters.parts("database").items():
        with adapters.guarded(framework):
            part.use_copies(copies)
        if framework in adapters.turned_off:
            give_up(adapters.turned_off[framework])
