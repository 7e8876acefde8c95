"""Sets a session's fixtures up once, so that jobs can be forked after them.

The worker forks a keeper, which forks the process that does the set-up and then serves lanes. The set-up may
only do what every job can be given anew: change files, and use databases that can be copied. Before it does
anything else it is ended, and each job sets its own session up.
"""
