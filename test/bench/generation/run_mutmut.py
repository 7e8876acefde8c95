"""`mutmut run`, less the click that mutmut imports for itself, which would hide a mutated click."""

import sys

from mutmut.__main__ import run

for name in [name for name in sys.modules if name.partition(".")[0] == "click"]:
    del sys.modules[name]
# Parsing a command line would import it again.
run.callback(mutant_names=(), max_children=None)
