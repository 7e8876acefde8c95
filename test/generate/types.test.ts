import { expect, it } from 'vitest';
import { generateTests } from '../../src/generate/generate-tests.ts';
import { open } from '../support/covered.ts';
import { project } from '../support/project.ts';
import { pythonWith } from '../support/python.ts';

function generated(source) {
  const python = pythonWith('numpy==2.*', 'typing_extensions==4.*');
  const workspace = open(project({ 'lib.py': source }), { settings: { python } });
  return generateTests(workspace, { filePath: 'lib.py', budgetSeconds: 20 });
}

it('passes arrays of known values, and checks the values that come back', async () => {
  const { testCode } = await generated(`
    import numpy as np
    import numpy.typing as npt

    def doubled(x: np.ndarray) -> np.ndarray:
        return x * 2
    def total(x: npt.NDArray[np.int32]) -> int:
        return x.sum()
    def mean(x: npt.ArrayLike) -> float:
        return float(np.mean(x))`);
  expect(testCode).not.toMatch(/\bndarray\(/);
  expect(testCode).toMatch(/doubled\([^]*\.tolist\(\) ==/);
  expect(testCode).toContain('dtype=np.int32');
  expect(testCode).toContain('def test_mean');
});

it('suspects only the functions that break their annotations', async () => {
  const { suspectedBugs } = await generated(`
    from __future__ import annotations
    from collections.abc import Awaitable, Iterator
    from typing import Annotated, Any, Generic, NewType, Protocol, TypeVar
    from typing_extensions import NotRequired, ReadOnly, Required, TypedDict, Unpack

    T = TypeVar("T")
    Id = NewType("Id", int)

    class Row(TypedDict):
        name: str
        note: NotRequired[str]
        size: Annotated[ReadOnly[NotRequired[int]], "cm"]
    class Options(TypedDict, total=False):
        mode: Required[str]
        depth: int
    class Shape(Protocol):
        def area(self) -> float: ...
    class Box(Generic[T]):
        def __init__(self, item: T):
            self.item = item

    def row(name: str) -> Row:
        return {"name": name}
    def options(mode: str) -> Options:
        return {"mode": mode}
    def name_of(row: Row) -> str:
        return row["name"]
    def area(shape: Shape) -> float:
        return shape.area()
    def unbox(box: Box[int]) -> int:
        return box.item
    def first(items: Iterator[int]) -> int:
        return next(items)
    def pick(values: dict[str, Any]) -> int:
        return values["a"]
    def following(id: Id) -> Id:
        return Id(id + 1)
    def whole(n: Annotated[int, "count"]) -> "float":
        return n
    def tagged(n: int) -> tuple[str, Unpack[tuple[int, ...]]]:
        return "a", n, n
    async def _later(n: int) -> int:
        return n
    def later(n: int) -> Awaitable[int]:
        return _later(n)

    def nameless(note: str) -> Row:
        return {"note": note}
    def modeless(depth: int) -> Options:
        return {"depth": depth}`);
  expect(suspectedBugs.map(({ definition }) => definition)).toEqual(['nameless', 'modeless']);
});
