"""`python -m whotests_sandbox FOLDER`: puts back the files that a killed process left changed."""

import os
import sys

from .turns import take_turn
from .undo import UndoLog

folder = os.path.realpath(sys.argv[1])
with take_turn(folder, alone=True):
    UndoLog(folder).recover()
