"""On PYTHONPATH while tests are recorded, so that the Python processes that they start record too."""

import os
import sys


def _start() -> None:
    here = os.path.dirname(__file__)
    sys.path[:] = [entry for entry in sys.path if entry != here]
    if "WHOTESTS_SUBPROCESS" in os.environ and sys.version_info[:2] >= (3, 9):
        sys.path.append(os.path.dirname(os.path.dirname(here)))
        try:
            from whotests_plugin.subprocesses import record_this_subprocess
        finally:
            sys.path.pop()
        record_this_subprocess()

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
