"""Tells objects apart by their address, as `id` does. `id` calls the audit hook, so it is far slower."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

identity: Callable[[object], int] = object.__hash__
