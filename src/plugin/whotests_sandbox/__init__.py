"""Contains code that the user did not write: mutants, candidate patches, invented calls and a model's tests.

Two layers turn what the code is about to do into an `Effect`, and ask a policy about it: Python's audit hook
(`hook`), on every system, and the kernel's fence (`fence`), on Linux.
It guards against accidents, not attackers.
"""
