"""Makes the chosen tests fewer and simpler, without losing a line or a kill."""

from __future__ import annotations

from typing import Callable

from ..cases.drafts import Draft, choose
from ..cases.values import Case
from ..inputs.shrink import shrink
from .kept_cases import Corpus
from .kill_mutants import Sharpener

PLAIN_ENOUGH = 35


def polish(corpus: Corpus, sharpener: Sharpener, wanted_lines: set[int], in_time: Callable[[], bool]) -> None:
    chosen = choose(corpus.allowed_drafts(), wanted_lines)
    for draft in reversed(chosen[:]):
        others = [each for each in chosen if each is not draft]
        if not in_time() or draft.basis == "doctest":
            continue
        goals = set(draft.goals).difference(*(each.goals for each in others))
        kills = sorted(set(draft.kills).difference(*(each.kills for each in others)))
        kills = [id for id in kills if not sharpener.hand_over(id, others)]
        better, case = None, corpus.cases.get(draft)
        if case and (goals or kills) and draft.cost >= PLAIN_ENOUGH:
            with corpus.contained(corpus.trials.targets.by_key[case.steps[-1].target]):
                better = _simplified(corpus, sharpener, draft, goals, kills)
        if better or not (goals or kills):
            chosen = [*others, better] if better else others
            draft.cost += 1000


def _simplified(
    corpus: Corpus, sharpener: Sharpener, draft: Draft, goals: set[str], kills: list[int]
) -> Draft | None:
    """It was found together with much that other tests have since taken over."""
    case, trials = corpus.cases[draft], corpus.trials
    target = trials.targets.by_key[case.steps[-1].target]
    probes = {int(goal.split()[1]) for goal in goals if goal.startswith("probe ")}

    def still(other: Case) -> bool:
        outcome = trials.run(other, watch=True)
        if bool(outcome.run.error) != (draft.basis == "raises") or not probes <= outcome.run.probes:
            return False
        testable = corpus.is_testable(other, outcome, target)
        return testable and all(sharpener.rival(other, outcome, id) for id in kills[:6])

    corpus.checkpoint.mark(target.key)
    small = shrink(trials, case, still, 25)
    better = corpus.draft(
        small, sharpener.rival(small, trials.run(small, watch=True), kills[0]) if kills else None
    )
    if (
        not better
        or better.cost >= draft.cost
        or not corpus.is_allowed(better)
        or not goals <= set(better.goals)
    ):
        return None
    return better if all(id in better.kills or sharpener.kills(better, id) for id in kills) else None
