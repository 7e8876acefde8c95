"""Records the steps of one test, with the values at each. It runs inside a job of `whotests_mutants`."""
