"""Reads a request from WhoTests and runs pytest as `python -m pytest` would. See src/runner/protocol.ts."""

import sys

if sys.hexversion < 0x03090000:
    sys.stdout.write('\n{"event":"unfit","python":"' + sys.version.split()[0] + '"}\n')
    sys.exit(2)

from .entry import main  # noqa: E402

main()
