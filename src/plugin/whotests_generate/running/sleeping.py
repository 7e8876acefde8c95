"""Counts sleep instead of doing it, so that a function which waits a moment does not use up the search."""

import asyncio
import time
from typing import Any

from whotests_core.limits import TooSlow

# The most that a call may sleep, since its test will really wait.
MOST_SECONDS = 1.0


class Sleep:
    """Must be made before the module is imported, which may take `sleep` by name."""

    def __init__(self) -> None:
        # None while sleep is real.
        self.skipped: float | None = None
        self._sleep, self._async_sleep = time.sleep, asyncio.sleep
        time.sleep, asyncio.sleep = self._blocking, self._waiting  # type: ignore[assignment]

    def _shortened(self, seconds: Any) -> Any:
        if self.skipped is None or not isinstance(seconds, (int, float)) or seconds <= 0:
            return seconds
        self.skipped += seconds
        if self.skipped > MOST_SECONDS:
            raise TooSlow
        return 0

    def _blocking(self, seconds: float) -> None:
        self._sleep(self._shortened(seconds))

    async def _waiting(self, delay: float, result: Any = None) -> Any:
        return await self._async_sleep(self._shortened(delay), result)
