"""The options that make a plugin's random choices again."""

from __future__ import annotations

from typing import Any

DEFAULT = "default:"


def seeds_of(item: Any) -> list[str]:
    config, seeds = item.config, []
    if isinstance(seed := getattr(config.option, "randomly_seed", None), int):
        seeds.append(f"--randomly-seed={seed}")
    # pytest-random-order marks the values that the user did not give.
    order = {
        name: str(getattr(config.option, f"random_order_{name}", DEFAULT)) for name in ("bucket", "seed")
    }
    given = [name for name, value in order.items() if not value.startswith(DEFAULT)]
    if (given or getattr(config.option, "random_order_enabled", False)) and order["bucket"] != "none":
        names = dict.fromkeys([*given, "seed"])
        seeds += [f"--random-order-{name}={order[name].removeprefix(DEFAULT)}" for name in names]
    test = getattr(item, "obj", None)
    if isinstance(seed := getattr(test, "_hypothesis_internal_use_generated_seed", None), int):
        seeds.append(f"--hypothesis-seed={seed}")
    fixtures = getattr(item, "funcargs", None) or {}
    if "faker" in fixtures and isinstance(seed := fixtures.get("faker_seed"), int):
        seeds.append(f"faker_seed={seed}")
    return seeds
