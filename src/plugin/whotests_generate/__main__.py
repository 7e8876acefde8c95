"""One stage of generation: a request on stdin, and its result as one line on stdout."""

from __future__ import annotations

import importlib.util
import os
import re
import sys
import traceback
from typing import Any

from .cases.protocol import Channel, Refusal


def stage(channel: Channel) -> dict[str, Any]:
    request = channel.request
    if importlib.util.find_spec("pytest") is None:
        fix = f"Install it: {sys.executable} -m pip install pytest"
        raise Refusal("no-pytest", "Generated tests are run with pytest, which is not installed.", fix)
    for name in list(os.environ):
        if name != "TZ" and not re.match(request["keptVariables"], name, re.IGNORECASE):
            del os.environ[name]
    os.makedirs(request["scratch"], exist_ok=True)
    # `python -m` puts the project first, where a file such as random.py would shadow what we import.
    project = [sys.path.pop(0)] if os.path.abspath(sys.path[0]) == os.getcwd() else []
    from .running import guard
    from .search import run_search
    from .writing import confirm, model_tests

    guard.prepare(request)
    channel.send(unfenced=guard.confinement().why_unfenced)
    sys.path[:0] = project

    if request["stage"] == "search":
        ready = run_search.Search(request)
        channel.send(imported=True)
        return ready.run()
    stages = {"confirm": confirm.confirm, "replay": confirm.replay, "judge": model_tests.judge}
    return stages[request["stage"]](request)


def main() -> None:
    channel = Channel()
    channel.send(started=True)
    try:
        channel.send(result=stage(channel))
    except Refusal as refusal:
        channel.send(refusal=refusal.problem)
    except BaseException:
        cause = " ".join(traceback.format_exc(-2).split())
        channel.send(
            refusal=Refusal("internal", cause, "This is a fault in WhoTests: please report it.").problem
        )
    # Threads and exit handlers of the user's code must not hold the process up.
    os._exit(0)


main()
