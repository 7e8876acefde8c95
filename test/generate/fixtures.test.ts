import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it, onTestFinished } from 'vitest';
import { generateTests, writeTests } from '../../src/generate/generate-tests.ts';
import { open } from '../support/covered.ts';
import { djangoPython, pandasPython, webPython } from '../support/frameworks.ts';
import { startPostgres, WHY_NO_POSTGRES } from '../support/postgres.ts';
import { project } from '../support/project.ts';
import { DJANGO_MIXIN, djangoShop, FASTAPI_NOTES, FLASK_NOTES } from './applications.ts';
import { expectClean } from './support.ts';

/** Saves the tests, and checks that plain pytest passes them. */
async function generate(made, filePath) {
  const workspace = open(made, { settings: { python: made.env.WHOTESTS_PYTHON } });
  const generated = await generateTests(workspace, { filePath, budgetSeconds: 240 });
  const path = writeTests(workspace, generated);
  const pytest = () => made.python('-B', '-m', 'pytest', '-q', '-p', 'no:cacheprovider', path);
  const { status, stdout } = pytest();
  expect(status, stdout + generated.testCode).toBe(0);
  expectClean(generated);
  /** The tests that fail after an edit. */
  const failingAfter = (file, before, after) => {
    const text = made.read(file);
    made.replace(file, before, after);
    const failed = [...pytest().stdout.matchAll(/^FAILED \S+::(\w+)/gm)].map(([, name]) => name);
    made.write({ [file]: Buffer.from(text) });
    return failed;
  };
  return { ...generated, names: generated.tests.map(({ name }) => name), failingAfter };
}

const SLOW = { timeout: 300_000 };

describe('Django', SLOW, () => {
  it('tests each view for its owner, another user, nobody and a missing row, with the factories', async () => {
    const made = project(djangoShop(), djangoPython());
    const { names, testCode, suspectedBugs, notes, failingAfter } = await generate(made, 'shop/views.py');
    expect(names).toEqual(
      expect.arrayContaining([
        'test_order_list_get_as_another_user',
        'test_order_create_post',
        'test_cancel_updates_order',
        'test_cancel_when_status_shipped',
        'test_cancel_requires_login',
        'test_cancel_as_another_user',
        'test_cancel_with_missing_order',
        'test_report_as_ordinary_user',
      ]),
    );
    expect(testCode).toContain('order = OrderFactory(owner=user, title="Old order")');
    expect(testCode).toContain('assert response["Location"] == reverse("orders")');
    expect(failingAfter('shop/views.py', 'pk=order_id, owner=request.user', 'pk=order_id')).toEqual([
      'test_cancel_as_another_user',
    ]);
    expect(failingAfter('shop/views.py', 'user.is_staff', 'user.is_authenticated')).toEqual([
      'test_report_as_ordinary_user',
    ]);
    // `rename` has neither check.
    expect(names.filter((name) => name.startsWith('test_rename'))).toEqual([
      'test_rename_updates_order',
      'test_rename_requires_login',
    ]);
    expect(suspectedBugs.map(({ problem }) => problem)).toEqual([
      'POST /orders/{order_id}/rename/ raises DoesNotExist for a missing order',
    ]);
    expect(notes.join()).toContain(
      "Another user can update a user's order with POST /orders/{order_id}/rename/",
    );
    expect(existsSync(join(made.root, 'dev.sqlite3'))).toBe(false);
  });

  it("writes a TestCase on the project's mixin, and none that the existing tests make needless", async () => {
    const made = project({ ...djangoShop(), ...DJANGO_MIXIN }, djangoPython());
    const { testCode, failingAfter } = await generate(made, 'shop/views.py::cancel');
    expect(testCode).toContain('class CancelTestCase(ShopMixin, TestCase):');
    expect(testCode).toContain('order = self.make_order(owner=self.customer, title="Old order")');
    expect(
      failingAfter(
        'shop/views.py',
        '@login_required\n@require_POST\ndef cancel',
        '@require_POST\ndef cancel',
      ),
    ).toEqual(['test_requires_login']);
    const workspace = open(made, { settings: { python: djangoPython() } });
    const again = await generateTests(workspace, { filePath: 'shop/views.py::cancel', budgetSeconds: 240 });
    expect(again.tests.filter(({ name, kills }) => kills === 0 && name !== 'test_requires_login')).toEqual(
      [],
    );
  });

  it('fills a serializer within its constraints, and pins no row number', async () => {
    const made = project(djangoShop(), djangoPython());
    const { testCode, failingAfter } = await generate(made, 'shop/api.py');
    expect(testCode).toContain('payload = {"title": "New title", "total": 420}');
    expect(testCode).not.toMatch(/"id"(\]? ==|:) (\d|user)/);
    expect(failingAfter('shop/api.py', '.filter(owner=self.request.user)', '.all()')).toEqual(
      ['list', 'retrieve', 'update', 'destroy'].map((action) => `test_order_${action}_as_another_user`),
    );
  });

  it.skipIf(WHY_NO_POSTGRES)("changes only a database of its own on the project's server", async () => {
    const server = await startPostgres();
    onTestFinished(() => server.stop());
    const database = `{"ENGINE": "django.db.backends.postgresql", "NAME": "dev", "USER": "postgres", "HOST": "127.0.0.1", "PORT": ${server.port}}`;
    const made = project(djangoShop(database), djangoPython());
    server.sql('postgres', 'create database dev');
    server.sql('dev', 'create table shop_order (id int, total int); insert into shop_order values (1, 1)');
    const before = server.dump('dev');
    const { testCode, names } = await generate(made, 'shop/services.py');
    expect(testCode).toMatch(/result = purge_below\(\d+\)\n\n +assert result == 1\n +assert not Order/);
    expect(testCode).toContain('pytest.raises(ValueError, match="Only an open order can be shipped")');
    // The function that needs no database is tested in the same file.
    expect(names).toContain('test_with_tax');
    expect(server.sql('postgres', "select datname from pg_database where datname like 'test%'")).toBe('');

    made.remove('tests/test_services.py');
    made.write({
      'conftest.py': 'import pytest\n\n@pytest.fixture(scope="session")\ndef django_db_setup():\n    pass\n',
    });
    await expect(generate(made, 'shop/services.py')).rejects.toMatchObject({
      code: 'no-test-database',
      message: expect.stringContaining("uses the database dev, and nothing shows that it is the tests' own"),
    });
    expect(server.dump('dev')).toBe(before);
  });
});

describe('SQLAlchemy', SLOW, () => {
  const withDevelopmentData = (files) => {
    const made = project(files, webPython());
    const fill =
      'from notes.database import *\nwith Session.begin() as s: s.add_all([User(name=""), Note(user_id=1, title="x")])';
    expect(made.python('-B', '-c', fill).stderr).toBe('');
    const read = () => readFileSync(join(made.root, 'dev.db'));
    const before = read();
    return { made, isUnchanged: () => read().equals(before) };
  };

  it("tests FastAPI's endpoints and plain queries with the client, headers and session of conftest.py", async () => {
    const { made, isUnchanged } = withDevelopmentData(FASTAPI_NOTES);
    const { testCode, failingAfter } = await generate(made, 'notes/main.py');
    expect(testCode).toMatch(/payload = {"title": "[A-Z]{4}", "stars": [1-5]}/);
    expect(testCode).toContain('response = client.delete(url, headers=other_headers)');
    expect(failingAfter('notes/main.py', ' or note.user_id != user.id', '')).toEqual([
      'test_delete_note_as_another_user',
    ]);
    expect(failingAfter('notes/main.py', 'delete(note)\n    session.commit()', 'delete(note)')).toEqual([
      'test_delete_note',
    ]);
    made.remove('tests/test_main.py');
    const queries = await generate(made, 'notes/queries.py');
    expect(queries.failingAfter('notes/queries.py', 'Note.user_id == user.id, ', '')).toEqual([
      'test_best_with_another_user',
    ]);
    expect(isUnchanged()).toBe(true);
  });

  it('runs nothing on the development database, and contains a fixture that no test uses', async () => {
    const { made, isUnchanged } = withDevelopmentData({
      ...FASTAPI_NOTES,
      'uploads/keep.txt': 'precious',
      'tests/conftest.py': `
        import shutil
        import pytest
        from notes.main import app

        @pytest.fixture
        def clean_db():
            shutil.rmtree("uploads")
      `,
    });
    await expect(generate(made, 'notes/main.py')).rejects.toMatchObject({
      code: 'no-test-database',
      message: expect.stringContaining('uses the database dev.db'),
    });
    expect([isUnchanged(), made.read('uploads/keep.txt')]).toEqual([true, 'precious']);
  });

  it('logs in to Flask, and takes rows from a fixture that makes them', async () => {
    const { made, isUnchanged } = withDevelopmentData(FLASK_NOTES);
    const { testCode, names, failingAfter } = await generate(made, 'notes/web.py');
    expect(testCode).toContain('note = make_note(user=user, title="Old note")');
    expect(testCode).toContain('assert flashed == [("message", "Saved")]');
    expect(names).toContain('test_edit_post_with_missing_note');
    expect(failingAfter('notes/web.py', 'abort(403)', 'pass')).toEqual(['test_edit_post_as_another_user']);
    expect(isUnchanged()).toBe(true);
  });
});

describe('arguments with a structure', SLOW, () => {
  it('gives a frame the columns that the function uses', async () => {
    const pipeline = `
      import pandas as pd

      def revenue(orders: pd.DataFrame, customers: pd.DataFrame) -> pd.DataFrame:
          paid = orders[orders["status"] == "paid"].copy()
          paid["total"] = paid["price"] * paid["quantity"]
          joined = paid.merge(customers[["customer_id", "region"]], on="customer_id")
          return joined.groupby("region").agg(revenue=("total", "sum"))

      def adults(df):
          return df.query("age >= 18")

      def monthly(df: pd.DataFrame) -> pd.Series:
          return df.assign(month=df["created_at"].dt.month).groupby("month")["amount"].sum()
    `;
    const made = project(
      { 'pytest.ini': '[pytest]\npythonpath = .\n', 'pipeline.py': pipeline },
      pandasPython(),
    );
    const { testCode, lines, failingAfter } = await generate(made, 'pipeline.py');
    expect(lines.after).toBe(lines.total);
    expect(testCode).not.toMatch(/"(total|month)": \[/);
    expect(failingAfter('pipeline.py', 'age >= 18', 'age > 18')).not.toEqual([]);
    expect(failingAfter('pipeline.py', '"total", "sum"', '"total", "max"')).not.toEqual([]);
  });

  it('builds a pydantic model within its constraints', async () => {
    const pricing = `
      from pydantic import BaseModel, Field

      class Line(BaseModel):
          sku: str = Field(pattern=r"^[A-Z]{3}-[0-9]{4}$")
          quantity: int = Field(ge=100, le=200)
          rate: float = Field(gt=0, lt=1)

      class Basket(BaseModel):
          lines: list[Line] = Field(min_length=1)

      def cost(basket: Basket) -> float:
          return sum(line.quantity * line.rate for line in basket.lines if line.quantity > 150)
    `;
    const made = project({ 'pytest.ini': '[pytest]\npythonpath = .\n', 'pricing.py': pricing }, webPython());
    const { tests, failingAfter } = await generate(made, 'pricing.py');
    expect(new Set(tests.map(({ definition }) => definition))).toEqual(new Set(['cost']));
    expect(failingAfter('pricing.py', '> 150', '>= 150')).not.toEqual([]);
  });
});
