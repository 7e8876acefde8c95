import { expect, test } from 'vitest';
import { testsCovering } from '../../src/queries/covering.ts';
import { fixCode } from '../../src/repair/fix-code.ts';
import { verifyReply } from '../../src/replies/verify.ts';
import { pandasPython, webPython } from '../support/frameworks.ts';
import { named, opened, verdicts } from './support.ts';

const changes = (survivors) =>
  survivors.map(({ before, after }) => (after === 'removed' ? `no ${before}` : after));

test('a pydantic model is credited to the tests that validate with it, and its constraints are mutated', async () => {
  const { verify, workspace } = opened(
    {
      'models.py': `
        from typing import TYPE_CHECKING
        from fastapi import FastAPI
        from pydantic import BaseModel, Field

        class Base(BaseModel):
            name: str = Field(max_length=3)

        class Item(Base):
            count: int = Field(gt=0)
            def label(self): return self.name
            if TYPE_CHECKING:
                hidden: int = 1

        class Order(BaseModel):
            items: list[Item]

        class Unused(BaseModel):
            size: int = Field(le=5)

        app = FastAPI()

        @app.post("/")
        def create(order: Order):
            return len(order.items)
      `,
      'test_models.py': `
        import copy, pickle, pytest
        from fastapi.testclient import TestClient
        from models import Item, app

        def test_count():
            assert Item(name="a", count=1).count == 1
            with pytest.raises(ValueError):
                Item(name="a", count=0)

        def test_request():
            assert TestClient(app).post("/", json={"items": [{"name": "a", "count": 1}]}).json() == 1

        def test_nothing_validated():
            assert pickle.loads(pickle.dumps(Item.__pydantic_validator__)).title == "Item"
            assert copy.deepcopy(Item.model_construct(count=0)).count == 0
      `,
    },
    webPython(),
  );
  const answer = await verify({ element: 'models.py' });
  expect(answer.notes.join()).not.toContain('failing');
  expect(verdicts(answer)).toMatchObject({
    Base: 'partly-checked',
    Item: 'checked',
    Unused: 'import-only',
    'Item::label': 'untested',
  });
  expect(changes(named(answer, 'Base').survivors)).toEqual(['no max_length=3', 'Field(max_length=4)']);
  expect(verifyReply(await verify({ element: 'Base' }), {}).text).toMatch(
    /6: `max_length=3` removed; 3 tests pass; strengthen test_models.py::test_(count|request)/,
  );
  const covering = async (element) =>
    (await testsCovering(workspace, element)).tests.map(({ id }) => id.split('::')[1]).sort();
  expect(await covering('Base')).toEqual(['test_count', 'test_request']);
  expect(await covering('Order')).toEqual(['test_request']);
  expect(await covering('Unused')).toEqual([]);
  expect(await covering('models.py:12')).toEqual([]);
  // Its constraints are checked, but it also has a method that is not.
  expect((await testsCovering(workspace, 'Item')).verdict).toBe('executed');
  expect((await testsCovering(workspace, 'Base')).verdict).toBe('partly-checked');
}, 240_000);

test('a pipeline is judged by changes that stay valid, and crashes count for nothing', async () => {
  const { verify } = opened(
    {
      'pipeline.py': `
        def latest(orders, customers):
            rows = orders.query("total > 0").drop_duplicates("id", keep="last")
            return rows.merge(customers, on="customer", how="left")

        def total(orders):
            return orders["total"]
      `,
      'test_pipeline.py': `
        import pandas as pd
        from pipeline import latest, total
        ORDERS = pd.DataFrame({"id": [1, 2, 2], "total": [5, 6, 7], "customer": [1, 1, 1]})

        def test_latest():
            assert latest(ORDERS, pd.DataFrame({"customer": [1]}))["total"].tolist() == [5, 7]

        def test_total():
            total(ORDERS).sum()
      `,
    },
    pandasPython(),
  );
  const answer = await verify({ element: 'pipeline.py' });
  expect(changes(named(answer, 'latest').survivors)).toEqual([
    'no .query("total > 0")',
    'orders.query("total >= 0")',
    expect.stringContaining('how="inner"'),
  ]);
  expect(named(answer, 'total')).toMatchObject({
    verdict: 'executed',
    reason: expect.stringContaining('only crash'),
  });
  // Caught: `.drop_duplicates(…)` removed, keep="first", and None twice, on which the test's assertion fails.
  expect(verifyReply(answer, {}).data.score).toBe(57.1);
  expect(verifyReply(await verify({ element: 'total' }), {}, 1).failed).toBe(true);
}, 240_000);

test('fix tries the other choices of a pandas call', async () => {
  const { workspace } = opened(
    {
      'pipeline.py': `
        def joined(a, b):
            return a.merge(b, on="k", how="inner")

        def adults(people):
            return people.query("age > 18")
      `,
      'test_pipeline.py': `
        from pandas import DataFrame
        from pipeline import adults, joined
        def test_joined():
            assert joined(DataFrame({"k": [1, 2]}), DataFrame({"k": [2, 3]}))["k"].tolist() == [1, 2]
        def test_adults():
            assert adults(DataFrame({"age": [17, 18, 19]}))["age"].tolist() == [18, 19]
      `,
    },
    pandasPython(),
  );
  const fix = await fixCode(workspace, {});
  expect(fix.status).toBe('verified');
  expect(fix.files[0].text).toMatch(/how="left"[^]*age >= 18/);
}, 240_000);
