"""Writes coverage.py's data file from JSON on standard input: {context: {path: [line, ...]}}."""

import json
import sys

from coverage import CoverageData

data = CoverageData(".coverage")
for context, files in json.load(sys.stdin).items():
    data.set_context(context)
    data.add_lines(files)
data.write()
