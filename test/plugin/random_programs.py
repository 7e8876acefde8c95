"""Makes functions of every kind of statement. What they do depends on the `Dice` that they are given."""

import asyncio
import contextlib
import random

SIMPLE = [
    "d.act()",
    "x = 1",
    "pass",
    "x = d.act(\n    d.yes(),\n)",
    "x = d.act() if d.yes() else 0",
    "x = (\n    d.yes()\n    and d.act()\n    or 2\n)",
    "x = [d.act() for _ in d.some() if d.yes()]",
    "x = [\n    d.act()\n    for _ in d.some()\n    if d.yes()\n]",
    "x = any(d.yes() for _ in d.some())",
    "x = (lambda: d.act())()",
    "assert d.yes() or d.yes()",
    "if d.yes(): d.act()",
    "if d.yes(): return d.act()",
    "for _ in d.some(): d.act()",
    "while d.yes(): d.act()",
]
ENDS = ["return", "return d.act()", "raise ValueError"]
# Each @ is a block. Those of a loop may break and continue.
COMPOUND = [
    "if d.yes():\n@",
    "if d.yes() and d.yes():\n@",
    "if (\n    d.yes()\n    or d.act() is None\n):\n@",
    "if d.yes():\n@\nelse:\n@",
    "if d.yes():\n@\nelif 0 < d.act() < 2:\n@",
    "for x in d.some():\n@",
    "for x in d.some():\n@\nelse:\n    d.act()",
    "while d.yes():\n@",
    "while True:\n    d.count()\n@",
    "try:\n@\nexcept ValueError:\n@",
    "try:\n@\nexcept KeyError as error:\n@\nexcept ValueError:\n@\nelse:\n@",
    "try:\n@\nfinally:\n    d.act()",
    "try:\n@\nfinally:\n    if d.yes():\n        d.act()",
    "try:\n@\nexcept* ValueError:\n    if d.yes():\n        d.act()",
    "with d.guard():\n@",
    "match d.act():\n    case 0:\n    @\n    case 1 if d.yes():\n    @",
]
KINDS = {
    "def plain": ([], []),
    "def generator": (["yield 1", "x = yield", "yield from d.some()"], []),
    "async def coroutine": (
        ["await d.wait()", "x = await d.wait()"],
        ["async with d.async_guard():\n@", "async for x in d.async_some():\n@"],
    ),
}


def block(chance, kind, depth, in_loop):
    lines = []
    for _ in range(chance.randint(1, 3)):
        if depth == 0 or chance.random() < 0.5:
            lines += chance.choice(SIMPLE + 3 * KINDS[kind][0]).split("\n")
            continue
        shape = chance.choice(COMPOUND + 2 * KINDS[kind][1])
        for line in shape.split("\n"):
            if line.endswith("@"):
                inner = block(chance, kind, depth - 1, in_loop or shape.startswith(("for", "while")))
                lines += [f"{line[:-1]}    {each}" for each in inner]
            else:
                lines.append(line)
    if chance.random() < 0.2:
        lines.append(chance.choice(ENDS + ["break", "continue"] * 2 * in_loop))
    return lines


def program(seed):
    chance = random.Random(seed)
    return "".join(
        f"{kind}(d):\n" + "".join(f"    {line}\n" for line in [*block(chance, kind, 3, False), *more[:1]])
        for kind, (more, _) in KINDS.items()
    )


class Dice:
    def __init__(self, seed):
        self.chance = random.Random(seed)
        self.rounds = 0

    def act(self, *_):
        if self.chance.random() < 0.04:
            raise self.chance.choice([ValueError, KeyError])
        return self.chance.randrange(3)

    def yes(self):
        return self.act() == 0

    def count(self):
        self.rounds += 1
        if self.rounds > 5:
            raise OverflowError

    def some(self):
        size = self.chance.randrange(3)
        return range(size) if self.chance.random() < 0.5 else (self.act() for _ in range(size))

    def guard(self):
        return contextlib.suppress(ValueError)

    @contextlib.asynccontextmanager
    async def async_guard(self):
        await self.wait()
        with self.guard():
            yield

    async def wait(self):
        await asyncio.sleep(0)
        return self.act()

    async def async_some(self):
        for each in self.some():
            yield each


def exercise(functions, seed):
    """Calls each function a few times. Some generators and coroutines are closed half way."""
    for round_ in range(seed % 4 + 1):
        for name in ("plain", "generator", "coroutine"):
            dice = Dice(seed * 10 + round_)
            with contextlib.suppress(Exception):
                running = functions[name](dice)
                if name != "plain":
                    with contextlib.closing(running):
                        for _ in range(dice.chance.choice([2, 50])):
                            running.send(None)
