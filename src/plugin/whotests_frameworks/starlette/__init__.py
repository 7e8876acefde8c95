"""The adapter for Starlette."""
