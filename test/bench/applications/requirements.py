"""Prints the packages that the pyproject.toml of the current folder requires, one on each line."""

from pathlib import Path

import tomllib

config = tomllib.loads(Path("pyproject.toml").read_text())
names = config.get("project", {}).get("dependencies") or config["tool"]["poetry"]["dependencies"]
print("\n".join(name for name in names if name != "python"))
