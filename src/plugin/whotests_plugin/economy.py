"""Wins back time that pytest spends on what no one will see."""

from __future__ import annotations

import gc
from typing import Any


def before_project() -> None:
    gc.freeze()
    gc.enable()


def after_collection() -> None:
    pass


def spare_the_terminal(config: Any) -> None:
    pass
