"""Makes and varies the arguments of calls."""
