import { readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { testsCovering } from '../../src/queries/covering.ts';
import { coveringReply } from '../../src/replies/covering.ts';
import { verdictsOf } from '../../src/verdicts/stored-verdicts.ts';
import { verifyReply } from '../../src/replies/verify.ts';
import { djangoPython, webPython } from '../support/frameworks.ts';
import { named, opened } from './support.ts';

/** What became of each guard and filter. */
const outcomes = ({ functions }) =>
  Object.fromEntries(
    functions.flatMap(({ name, mutants }) =>
      mutants.flatMap(({ removed, status }) => (removed ? [[`${name} ${removed}`, status]] : [])),
    ),
  );

test('Django: decorators, mixins, permission classes, the URL table and an owner filter', async () => {
  const { verify } = opened(
    {
      'pytest.ini': '[pytest]\nDJANGO_SETTINGS_MODULE = settings\n',
      'settings.py': `
        SECRET_KEY = "a"
        ROOT_URLCONF = "shop.urls"
        INSTALLED_APPS = ["django.contrib.auth", "django.contrib.contenttypes", "django.contrib.sessions", "shop"]
        MIDDLEWARE = [
            "django.contrib.sessions.middleware.SessionMiddleware",
            "django.contrib.auth.middleware.AuthenticationMiddleware",
        ]
        DATABASES = {"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": ":memory:"}}
      `,
      'shop/__init__.py': '',
      'shop/models.py': `
        from django.db import models
        class Order(models.Model):
            owner = models.IntegerField()
      `,
      'shop/views.py': `
        from django.contrib.auth.decorators import login_required
        from django.contrib.auth.mixins import LoginRequiredMixin
        from django.http import HttpResponse
        from django.shortcuts import get_object_or_404
        from django.views import View
        from rest_framework.permissions import IsAuthenticated
        from rest_framework.views import APIView
        from .models import Order

        @login_required
        def order(request, pk):
            found = get_object_or_404(Order, pk=pk, owner=request.user.id)
            return HttpResponse(found.pk)

        @login_required
        def home(request):
            return HttpResponse("home")

        class Page(LoginRequiredMixin, View):
            def get(self, request):
                return HttpResponse("page")

        class Api(APIView):
            permission_classes = [IsAuthenticated]
            def get(self, request):
                return HttpResponse("api")

        def plain(request):
            return HttpResponse("plain")

        @login_required
        def about(request):
            return HttpResponse("about")
      `,
      'shop/urls.py': `
        from django.contrib.auth.decorators import login_required
        from django.urls import path
        from . import views
        urlpatterns = [
            path("order/<int:pk>", views.order),
            path("home", views.home),
            path("about", views.about),
            path("page", views.Page.as_view()),
            path("api", views.Api.as_view()),
            path("plain", login_required(views.plain)),
        ]
      `,
      'test_allowed.py': `
        from shop.models import Order
        def test_allowed(client, django_user_model):
            user = django_user_model.objects.create(username="a")
            client.force_login(user)
            mine = [Order.objects.create(owner=user.id) for _ in "ab"]
            assert client.get(f"/order/{mine[1].pk}").content == b"%d" % mine[1].pk
            for name in ("home", "page", "api", "plain", "about"):
                assert client.get("/" + name).content == name.encode()
      `,
      'test_refused.py': `
        def test_refused(client):
            assert client.get("/home").status_code == 302
            assert client.get("/api").status_code == 403
            assert client.get("/plain").status_code == 302
      `,
      'test_direct.py': `
        from django.contrib.auth.models import AnonymousUser
        from shop.views import about
        def test_direct(rf):
            request = rf.get("/")
            request.user = AnonymousUser()
            assert about(request).status_code == 302
      `,
      // It makes the suite too slow to run whole for the guard of a view.
      'test_slow.py': 'import time\ndef test_slow():\n    time.sleep(2.1)\n',
    },
    djangoPython(),
  );
  const whole = await verify();
  expect(named(whole, 'order').survivors[0].testCount).toBe(1);
  expect(outcomes(whole)).toEqual({
    'about @login_required': 'assertion',
    'order @login_required': 'survived',
    'order pk=pk': 'crash',
    'order owner=request.user.id': 'survived',
    'home @login_required': 'assertion',
    'Page LoginRequiredMixin': 'survived',
    'Api IsAuthenticated': 'assertion',
    'urlpatterns login_required': 'assertion',
  });
  const reply = async (element) =>
    verifyReply(await verify({ element, depth: 'quick' }), {}).text.split('\n');
  expect((await reply('shop/views.py::order')).slice(0, 2)).toEqual([
    'No test notices when `@login_required` is removed from shop/views.py::order (line 10); strengthen test_allowed.py::test_allowed; it takes another input',
    'No test notices when `owner=request.user.id` is removed from shop/views.py::order (line 12); likewise',
  ]);
  expect((await reply('Page.get'))[0]).toContain(
    '`LoginRequiredMixin` is removed from shop/views.py::Page (',
  );
  expect(await reply('home')).toEqual([
    'shop/views.py::home: checked at quick depth; 1 of 1 mutant caught (1 by assertion); 1 more only crashes',
    ' 15: without `@login_required`, test_refused.py::test_refused fails',
  ]);
}, 240_000);

test('FastAPI: a dependency of a parameter, of a route and of a router', async () => {
  const { verify } = opened(
    {
      'api.py': `
        import below
        from typing import Annotated
        from fastapi import APIRouter, Depends, FastAPI, Header, HTTPException

        def current_user(user: str = Header("")):
            if not user:
                raise HTTPException(401)
            return user

        def require_admin(user=Depends(current_user)):
            if user != "root":
                raise HTTPException(403)
            return user

        CurrentUser = Annotated[str, Depends(current_user)]
        app = FastAPI()
        router = APIRouter(dependencies=[Depends(current_user)])

        @app.get("/a")
        def a(user=Depends(current_user)):
            return "a"

        @app.get("/b", dependencies=[Depends(require_admin)])
        def b():
            return "b"

        @app.get("/c")
        def c(admin: Annotated[str, Depends(require_admin)]):
            return admin.upper()

        @app.get("/d")
        def d(admin=Depends(require_admin)):
            return admin.upper()

        @app.get("/e")
        def e(user: CurrentUser):
            return "e"

        @router.get("/f")
        def f():
            return "f"

        outer = APIRouter(dependencies=[Depends(current_user)])

        @outer.get("/g")
        def g():
            return "g"

        outer.include_router(below.router)
        app.include_router(outer)
        app.include_router(router)
      `,
      'test_api.py': `
        from fastapi.testclient import TestClient
        from api import app
        client = TestClient(app)

        def test_allowed():
            answers = [client.get("/" + name, headers={"user": "root"}).json() for name in "abcdefg"]
            assert answers == ["a", "b", "ROOT", "ROOT", "e", "f", "g"]

        def test_refused():
            assert client.get("/a").status_code == 401
            assert client.get("/d", headers={"user": "guest"}).status_code == 403

        def test_refused_below():
            assert client.get("/h").status_code == 401

        def test_slow():
            # It makes the suite too slow to run whole for the guard of a view or a router.
            __import__("time").sleep(2.1)
      `,
      'below.py': `
        from fastapi import APIRouter
        router = APIRouter()

        @router.get("/h")
        def h():
            return "h"
      `,
    },
    webPython(),
  );
  expect(outcomes(await verify())).toEqual({
    'current_user if not user': 'assertion',
    'require_admin if user != "root"': 'assertion',
    'require_admin Depends(current_user)': 'assertion',
    'a Depends(current_user)': 'assertion',
    'b Depends(require_admin)': 'survived',
    'c Depends(require_admin)': 'survived',
    'd Depends(require_admin)': 'assertion',
    'e user: CurrentUser': 'survived',
    'outer Depends(current_user)': 'assertion',
    'CurrentUser Depends(current_user)': 'survived',
    'router Depends(current_user)': 'survived',
  });
  const routed = await verify({ element: 'api.py::f' });
  expect(named(routed, 'router').survivors[0].testCount).toBe(1);
  expect(outcomes(routed)).toEqual({
    'router Depends(current_user)': 'survived',
  });
}, 240_000);

test('Flask: views of a module, of a factory and of a class', async () => {
  const { p, verify, workspace } = opened(
    {
      'site_.py': `
        from flask import Blueprint, Flask
        from flask.views import MethodView
        from flask_login import LoginManager, UserMixin, login_required
        pages = Blueprint("pages", __name__)

        @pages.get("/a")
        @login_required
        def a():
            return "a"

        @pages.get("/b")
        @login_required
        def b():
            return "b"

        class C(MethodView):
            decorators = [login_required]
            def get(self):
                return "c"

        def create_app():
            app = Flask(__name__)
            app.secret_key = "a"
            LoginManager(app).request_loader(lambda request: UserMixin() if request.args else None)
            app.register_blueprint(pages)
            app.add_url_rule("/c", view_func=C.as_view("c"))

            @app.get("/d")
            @login_required
            def d():
                return "d"

            return app
      `,
      'test_site.py': `
        from site_ import create_app
        def test_allowed():
            assert [create_app().test_client().get(f"/{name}?user=1").text for name in "abcd"] == list("abcd")
        def test_refused():
            assert {create_app().test_client().get(path).status_code for path in ("/a", "/d")} == {401}
      `,
    },
    webPython(),
  );
  expect(outcomes(await verify())).toEqual({
    'a @login_required': 'assertion',
    'b @login_required': 'survived',
    'C login_required': 'survived',
    'create_app::d @login_required': 'assertion',
  });
  expect(coveringReply(await testsCovering(workspace, 'GET /c'), {}).text).toMatch(
    /: partly-checked;[^]*no test checks the guard `login_required` of C/,
  );

  // As a release that had no such operator would have left them.
  const folder = join(p.root, '.whotests/verdicts');
  for (const name of readdirSync(folder)) {
    const { version, entries } = JSON.parse(readFileSync(join(folder, name), 'utf8'));
    const old = entries
      .filter((entry) => entry.name !== 'C' && !entry.mutant?.startsWith('guard'))
      .map((entry) => (entry.verdict ? { ...entry, verdict: 'checked' } : entry));
    rmSync(join(folder, name));
    writeFileSync(join(folder, `old-${name}`), JSON.stringify({ version, entries: old }));
  }
  const stored = await verdictsOf(workspace, 'site_.py');
  for (const name of ['a', 'b', 'C::get'])
    expect(stored.get(name)).toMatchObject({ verdict: 'executed', stale: false });

  const byTest = async (test) =>
    outcomes(await verify({ element: 'site_.py::a', tests: [test], depth: 'quick' }));
  expect(await byTest('test_site.py')).toEqual({ 'a @login_required': 'assertion' });
  expect(await byTest('test_allowed')).toEqual({ 'a @login_required': 'survived' });
}, 240_000);
