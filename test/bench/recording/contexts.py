"""Prints the lines in .coverage, one JSON row for each file and context."""

import json
import os
import sqlite3

from coverage.numbits import numbits_to_nums

rows = sqlite3.connect(".coverage").execute(
    "select path, context, numbits from line_bits"
    " join file on file.id = file_id join context on context.id = context_id"
)
for path, context, bits in rows:
    print(json.dumps([os.path.relpath(path).replace(os.sep, "/"), context, numbits_to_nums(bits)]))
