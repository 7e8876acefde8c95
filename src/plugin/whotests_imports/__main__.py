"""Reads one request from stdin, lets pytest collect, and writes one snapshot to stdout."""

from __future__ import annotations

import os
import sys
import tempfile
import traceback
from typing import Any

from whotests_core.channel import Channel

Message = dict[str, Any]


def main(channel: Channel[Message], request: Message) -> None:
    # `python -m` puts the project first, where a file such as random.py would shadow what we import.
    first = [sys.path.pop(0)] if os.path.abspath(sys.path[0]) == os.getcwd() else []
    from whotests_sandbox.allowance import resolve_entries
    from whotests_sandbox.confined import Confinement

    scratch = request["scratch"]
    os.makedirs(scratch, exist_ok=True)
    allowed = resolve_entries(request["allow"], os.path.abspath(request["root"]))
    confinement = Confinement(scratch, allowed, request["fence"])
    # With the kernel fence, this is a forked child now.
    channel.adopt()
    for name in ("TMPDIR", "TEMP", "TMP", "HYPOTHESIS_STORAGE_DIRECTORY"):
        os.environ[name] = scratch
    os.environ["COVERAGE_FILE"] = os.path.join(scratch, "coverage")
    tempfile.tempdir = scratch

    import pytest

    from .collection import Collection

    sys.dont_write_bytecode = True
    collection = Collection(request, channel, confinement)
    sys.path[:0] = first
    options = [
        "--collect-only",
        "--assert=plain",
        "--maxfail=0",
        "-o",
        f"cache_dir={scratch}",
        "-o",
        f"log_file={os.path.join(scratch, 'log')}",
    ]
    sys.argv[1:] = [*request["args"], *options]
    status = pytest.main(sys.argv[1:], plugins=[collection])
    collection.fail(f"pytest ended with status {int(status)} before it had collected the tests")


_channel: Channel[Message] = Channel()
try:
    main(_channel, _channel.receive() or {})
except BaseException:
    _channel.send(
        {
            "event": "answer",
            "failure": f"the import ended with {traceback.format_exc().splitlines()[-1][:200]}",
        }
    )
# Threads and exit handlers of the project must not hold the process up.
os._exit(0)
