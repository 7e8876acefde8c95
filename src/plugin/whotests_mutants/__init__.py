"""Runs tests against changed source that exists only in memory. src/mutants/worker.ts is its other end."""
