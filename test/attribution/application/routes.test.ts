import { expect, test } from 'vitest';
import { coverageOf } from '../../../src/queries/coverage.ts';
import { testsCovering } from '../../../src/queries/covering.ts';
import { resolveSource } from '../../../src/queries/elements.ts';
import { open } from '../../support/covered.ts';
import { webPython } from '../../support/frameworks.ts';
import { project } from '../../support/project.ts';
import { djangoSite, flaskSite, record } from './projects.ts';

/** Each test that requests a route, with its statuses. */
async function answers(workspace, route) {
  const { tests } = await testsCovering(workspace, route);
  return Object.fromEntries(tests.map(({ id, statuses }) => [id.replace(/.*::test_/, ''), statuses]));
}

const unrequested = async (workspace, path) => (await coverageOf(workspace, path)).routes.unrequested;

test("Django's routes are found by any spelling, and only the project's own are gaps", async () => {
  const site = record(djangoSite());
  const workspace = open(site);
  for (const spelling of [
    'GET /orders/<int:id>/',
    'get /orders/{id}',
    'GET /orders/9/?a=b',
    'GET orders/9',
    'GET http://testserver/orders/9/',
  ])
    expect(await answers(workspace, spelling), spelling).toEqual({
      guest: [200],
      admin: [200],
      missing: [404],
    });
  expect(await answers(workspace, 'POST /orders/3/')).toEqual({ items: [200] });
  expect(await answers(workspace, 'GET /cart/')).toEqual({ cart: [200] });
  expect(await answers(workspace, 'GET /api/items/{pk}/')).toEqual({ api: [200] });
  expect(await testsCovering(workspace, 'GET /admin/login/')).toMatchObject({
    verdict: 'untested',
    tests: [],
  });
  await expect(testsCovering(workspace, 'PUT /cart/')).rejects.toMatchObject({
    fix: 'Nearest: DELETE /cart/, GET /cart/',
  });
  await expect(testsCovering(workspace, 'GET /orders/x/')).rejects.toMatchObject({ code: 'unknown-element' });
  expect((await resolveSource(workspace, 'DELETE /cart/')).id).toBe('shop/views.py::Cart::delete');
  await expect(resolveSource(workspace, 'GET /admin/login/')).rejects.toThrow("library's view");

  expect(await unrequested(workspace)).toEqual([
    { id: 'DELETE /cart/', view: 'shop/views.py::Cart::delete' },
    { id: 'GET /api/items/', view: 'shop/views.py::Items::list' },
  ]);
  expect(await unrequested(workspace, 'routes:/api')).toHaveLength(1);
  const patterns = (await workspace.recording()).application.routes
    .filter(({ view }) => view)
    .map(({ pattern }) => pattern);
  expect(patterns.slice(0, 5)).toEqual(['/orders/<int:id>/', '/menu/', '/news/', '/cart/', '/cart/']);
  expect(await unrequested(workspace, 'Cart')).toHaveLength(1);
  expect(site.whotests('coverage').stdout).toContain(
    'Routes: 5/7 requested; not DELETE /cart/, GET /api/items/\n',
  );
  const { gaps } = await coverageOf(workspace);
  expect(gaps.map(({ minor }) => minor)).toEqual([undefined, undefined, 'migration', 'migration']);
  expect(gaps[2].missed).toBeGreaterThan(gaps[0].missed);
});

test("a partial run keeps other tests' requests, and drops a route that has gone", async () => {
  const site = record(flaskSite());
  const workspace = open(site);
  expect(site.whotests('covering', 'GET /orders/5').stdout).toBe(
    [
      'GET /orders/<int:id>: executed; 3 tests request it (200 ×2, 404)',
      'View site_/__init__.py::create_app::order: 4 tests run 3 of 3 lines',
      'tests/test_site.py::test_admin (200)',
      'tests/test_site.py::test_missing (404)',
      'tests/test_site.py::test_guest (200)\n',
    ].join('\n'),
  );
  expect((await unrequested(workspace)).map(({ id }) => id)).toEqual(['DELETE /orders/<name>']);

  site.replace('site_/__init__.py', '/orders/<name>', '/cancel/<name>');
  site.replace('tests/test_site.py', '"/orders/0").status_code == 404', '"/orders/2").status_code == 200');
  record(site, 'tests/test_site.py::test_missing');
  expect(await answers(workspace, 'GET /orders/5')).toEqual({ guest: [200], admin: [200], missing: [200] });
  expect((await unrequested(workspace)).map(({ id }) => id)).toEqual(['DELETE /cancel/<name>']);
});

test('after a recording without routes and templates, a partial run does not call the rest untested', async () => {
  const site = record(flaskSite());
  const workspace = open(site);
  const earlier = { ...(await workspace.recording()), application: undefined };
  await workspace.record(earlier, workspace.snapshot());
  await expect(testsCovering(workspace, 'GET /orders/1')).rejects.toThrow('No routes are recorded');
  record(site, 'tests/test_site.py::test_guest');
  const unknown = { verdict: 'unknown', warnings: [expect.stringContaining('without templates and routes')] };
  expect(await testsCovering(workspace, 'POST /orders/1')).toMatchObject(unknown);
  expect(await testsCovering(workspace, 'order.html:5')).toMatchObject(unknown);
  expect(await answers(workspace, 'GET /orders/1')).toEqual({ guest: [200] });
});

test("FastAPI's routes include routers, mounts and WebSockets, and stand for their views", async () => {
  const site = project(
    {
      'pytest.ini': '[pytest]\npythonpath = .\n',
      'api.py': `
        from fastapi import APIRouter, FastAPI, HTTPException, WebSocket

        orders = APIRouter(prefix="/orders")


        @orders.post("/{id}")
        def pay(id: int):
            if id == 0:
                raise HTTPException(404)
            return {"paid": 10 // (id - 1)}


        @orders.get("/{year:int}-report")
        def report(year: int):
            return year


        @orders.get("/{id}")
        def read(id: int):
            return id


        @orders.websocket("/live")
        async def live(socket: WebSocket):
            await socket.accept()


        inner = FastAPI()


        @inner.get("/health")
        def health():
            return "ok"


        app = FastAPI()
        app.include_router(orders, prefix="/v1")
        app.mount("/inner", inner)
      `,
      'migrations/versions/a1_first.py':
        'down_revision = None\n\n\ndef upgrade():\n    a = 1\n    b = 2\n    return a + b\n',
      'test_api.py': `
        import pytest
        from fastapi.testclient import TestClient

        from api import app, read

        client = TestClient(app)


        def test_pay():
            assert client.post("/v1/orders/2").json() == {"paid": 10}
            assert client.post("/v1/orders/x").status_code == 422


        def test_crash():
            with pytest.raises(ZeroDivisionError):
                client.post("/v1/orders/1")


        def test_direct():
            assert read(1) == 1


        def test_others():
            assert client.get("/v1/orders/2020-report").json() == 2020
            assert client.get("/inner/health").json() == "ok"
            with client.websocket_connect("/v1/orders/live"):
                pass
      `,
      '.coveragerc': '[run]\nsource = .\nomit = test_*\n[report]\ninclude_namespace_packages = true\n',
    },
    webPython(),
  );
  const workspace = open(record(site));
  expect(await answers(workspace, 'POST /v1/orders/{id}')).toEqual({ pay: [200, 422], crash: [500] });
  // A later pattern takes this path too.
  expect(await answers(workspace, 'GET /v1/orders/1999-report')).toEqual({ others: [200] });
  expect(await answers(workspace, 'GET /inner/health')).toEqual({ others: [200] });
  expect(await answers(workspace, 'WEBSOCKET /v1/orders/live')).toEqual({ others: [101] });
  expect(site.whotests('covering', 'GET /v1/orders/1').stdout).toBe(
    'GET /v1/orders/{id}: untested; no test requests it\nView api.py::read: 1 test runs 1 of 1 line\n',
  );
  expect(site.whotests('coverage', 'routes:').stdout).toBe(
    'Routes: 4/5 requested; no test requests:\nGET /v1/orders/{id} api.py::read\n',
  );
  expect((await coverageOf(workspace)).gaps.map(({ minor }) => minor)).toEqual([
    undefined,
    'migration',
    'migration',
  ]);
  expect(site.whotests('verify', 'GET /inner/health').stdout).toMatch(/^api\.py::health: checked/);
  expect(await testsCovering(workspace, 'GET /inner/health')).toMatchObject({ verdict: 'checked' });
});
