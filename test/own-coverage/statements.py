"""Prints the place of each line that coverage.py counts in these files."""

import sys

import coverage

measure = coverage.Coverage(data_file=None, config_file=False)
for path in sys.argv[1:]:
    for line in measure.analysis2(path)[1]:
        print(f"{path}:{line}")
