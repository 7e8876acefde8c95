"""Runs one stage of generation: it reads a request, sends the result, and ends."""

import importlib.util
import os
import re
import sys
import traceback

from whotests_core.channel import Channel, discard_output

from .cases.protocol import Event, Refusal, Request, Result


def run_stage(request: Request, channel: Channel[Event]) -> Result:
    if importlib.util.find_spec("pytest") is None:
        fix = f"Install it: {sys.executable} -m pip install pytest"
        raise Refusal("no-pytest", "Generated tests are run with pytest, which is not installed.", fix)
    os.makedirs(request["scratch"], exist_ok=True)
    # `python -m` puts the project first, where a file such as random.py would shadow what we import.
    project = [sys.path.pop(0)] if os.path.abspath(sys.path[0]) == os.getcwd() else []

    def on_sandboxed(unfenced: str) -> None:
        channel.adopt()  # The sandbox may have forked.
        channel.send({"event": "sandboxed", "unfenced": unfenced})
        sys.path[:0] = project

    if request["stage"] == "application":
        from .application.run import run

        return run(request, on_sandboxed)
    for name in list(os.environ):
        if name != "TZ" and not re.match(request["keptVariables"], name, re.IGNORECASE):
            del os.environ[name]
    from .running import guard
    from .search import run_search
    from .writing import confirm, model_tests

    guard.prepare(request)
    on_sandboxed(guard.confinement().why_unfenced)

    if request["stage"] == "search":
        search = run_search.Search(request)
        channel.send({"event": "imported"})
        return search.run()
    stages = {"confirm": confirm.confirm, "replay": confirm.replay, "checkModelTests": model_tests.check}
    return stages[request["stage"]](request)


def main() -> None:
    channel = Channel[Event]()
    request = channel.receive()
    discard_output()
    channel.send({"event": "hello"})
    try:
        channel.send({"event": "answer", "result": run_stage(request, channel)})
    except Refusal as refusal:
        channel.send(refusal.problem)
    except BaseException:
        cause = " ".join(traceback.format_exc(-2).split())
        channel.send(Refusal("internal", cause, "This is a fault in WhoTests: please report it.").problem)
    # Threads and exit handlers of the user's code must not hold the process up.
    os._exit(0)


main()
