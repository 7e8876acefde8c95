"""Makes the chosen tests fewer and simpler, without losing a line or a kill."""

from __future__ import annotations

from typing import Callable

from ..cases.drafts import Draft, choose
from ..cases.values import Case
from ..inputs.shrink import shrink
from .kept_cases import KeptCases
from .kill_mutants import MutantKiller

PLAIN_ENOUGH = 35


def simplify(
    kept_cases: KeptCases, killer: MutantKiller, wanted_lines: set[int], in_time: Callable[[], bool]
) -> None:
    chosen = choose(kept_cases.allowed_drafts(), wanted_lines)
    for draft in reversed(chosen[:]):
        others = [each for each in chosen if each is not draft]
        if not in_time() or draft.basis == "doctest":
            continue
        goals = set(draft.goals).difference(*(each.goals for each in others))
        kills = sorted(set(draft.kills).difference(*(each.kills for each in others)))
        kills = [id for id in kills if not killer.killed_by_any(id, others)]
        better, case = None, kept_cases.cases.get(draft)
        if case and (goals or kills) and draft.cost >= PLAIN_ENOUGH:
            with kept_cases.catching_errors(kept_cases.case_runner.targets.of(case)):
                better = _simplified(kept_cases, killer, draft, goals, kills)
        if better or not (goals or kills):
            chosen = [*others, better] if better else others
            draft.cost += 1000


def _simplified(
    kept_cases: KeptCases, killer: MutantKiller, draft: Draft, goals: set[str], kills: list[int]
) -> Draft | None:
    """Shrinks a draft to the goals and kills that no other chosen draft has."""
    case, case_runner = kept_cases.cases[draft], kept_cases.case_runner
    target = case_runner.targets.of(case)
    probes = {int(goal.split()[1]) for goal in goals if goal.startswith("probe ")}

    def still(other: Case) -> bool:
        outcome = case_runner.run(other, watch=True)
        if bool(outcome.run.error) != (draft.basis == "raises") or not probes <= outcome.run.probes:
            return False
        testable = kept_cases.is_testable(other, outcome, target)
        return testable and all(killer.mutant_outcome(other, outcome, id) for id in kills[:6])

    kept_cases.checkpoint.mark(target.key)
    small = shrink(case_runner, case, still, 25)
    better = killer.draft_against(small, kills[0]) if kills else kept_cases.draft(small)
    if not (
        better and better.cost < draft.cost and kept_cases.allowed([better]) and goals <= set(better.goals)
    ):
        return None
    return better if all(id in better.kills or killer.kills(better, id) for id in kills) else None
