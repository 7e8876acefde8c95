"""On PYTHONPATH while tests run, so that the Python processes that they start are recorded or mutated."""

import os
import sys

_SERVICES = {
    "WHOTESTS_SUBPROCESS": ("whotests_plugin.recording.subprocesses", "record_this_subprocess"),
    "WHOTESTS_MUTANT": ("whotests_mutants.subprocesses", "mutate_this_subprocess"),
}


def _hide_additions(here: str) -> None:
    """os.environ is as the test chose it. This process's own children still inherit ours."""
    added = os.environ.get("WHOTESTS_ADDED")
    for name in [*added.split(), "WHOTESTS_ADDED"] if added else ():
        value = os.environ.pop(name, None)
        if value is None:
            continue
        if name == "PYTHONPATH" and value != here:
            os.environ[name] = value.replace(here + os.pathsep, "", 1)
        os.putenv(name, value)


def _start() -> None:
    here = os.path.dirname(__file__)
    sys.path[:] = [entry for entry in sys.path if entry != here]
    for variable, (module, function) in _SERVICES.items():
        if variable in os.environ and sys.hexversion >= 0x03090000:
            sys.path.append(os.path.dirname(os.path.dirname(here)))
            try:
                service = getattr(__import__(module, fromlist=[function]), function)
            finally:
                sys.path.pop()
            service()

    _hide_additions(here)

    # This module hides any sitecustomize that the environment has, which must still run.
    ours = sys.modules.pop("sitecustomize")
    try:
        __import__("sitecustomize")
    except ImportError as error:
        if error.name != "sitecustomize":
            raise
    finally:
        sys.modules.setdefault("sitecustomize", ours)


_start()
