"""Runs tests against changed source that exists only in memory. src/verify/worker.ts is its other end."""
