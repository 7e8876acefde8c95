import { expect, test } from 'vitest';
import { groupByCause } from '../../src/history/causes.ts';
import { runReply } from '../../src/replies/run.ts';
import { emptyRun } from '../../src/history/run.ts';
import { estimateTokens } from '../../src/replies/text/page.ts';
import { djangoPython, webPython } from '../support/frameworks.ts';
import { project } from '../support/project.ts';
import { failuresOf, placeOf, stored } from './support.ts';

const WEB = {
  'api.py': `
    from fastapi import FastAPI, HTTPException
    from fastapi.responses import JSONResponse, Response
    from pydantic import BaseModel, Field
    from sqlalchemy import Column, Integer, MetaData, String, Table, create_engine, insert
    from sqlalchemy.pool import StaticPool

    app = FastAPI()
    engine = create_engine("sqlite://", poolclass=StaticPool, connect_args={"check_same_thread": False})
    users = Table("users", MetaData(), Column("name", String, unique=True), Column("password", String))
    users.create(engine)

    class User(BaseModel):
        name: str
        password: str = Field(min_length=8)

    @app.post("/users")
    def register(user: User):
        with engine.begin() as db:
            db.execute(insert(users).values(name=user.name, password=user.password))

    @app.get("/orders/{id}")
    def order(id: int):
        raise HTTPException(403, "Not your order")

    @app.exception_handler(KeyError)
    def hide(request, error):
        return JSONResponse({"detail": "Sorry"}, 500)

    @app.get("/price")
    def price(sku: str):
        prices = {"a": 1}
        return prices[sku]

    @app.get("/logo")
    def logo():
        return Response(b"\\x89PNG\\0" * 1_000_000, media_type="image/png")`,
  'site_.py': `
    from flask import Flask, abort, redirect
    app = Flask(__name__)

    @app.errorhandler(ZeroDivisionError)
    def hide(error):
        return "<h1>Sorry</h1>", 500

    @app.get("/mean")
    def mean():
        count = 0
        return str(1 / count)

    @app.get("/private")
    def private():
        return redirect("/login?next=/private")

    @app.get("/login")
    def login():
        return '<html><title>Sign in</title><script>x</script><nav>Home</nav><p class="alert">Please <b>log in</b>.</p>'

    @app.get("/gone")
    def gone():
        abort(404)`,
  'test_web.py': `
    import api, site_
    from fastapi.testclient import TestClient
    client = TestClient(api.app, raise_server_exceptions=False, headers={"Authorization": "Bearer " + "abc123" * 2})
    PASSWORD = "-".join(["open", "sesame"])

    def test_twice():
        body = {"name": "ann", "password": PASSWORD}
        client.post("/users", json=body)
        response = client.post("/users", json=body)
        assert response.status_code == 200

    def test_escaped():
        for _ in range(2):
            TestClient(api.app).post("/users", json={"name": "bob", "password": PASSWORD})

    def test_invalid():
        assert client.post("/users", json={"password": PASSWORD[:7]}).status_code == 200

    def test_earlier():
        first = client.get("/orders/1", params={"token": PASSWORD})
        second = client.get("/price?sku=a")
        assert first.status_code == 200

    def test_price():
        assert client.get("/price?sku=b").status_code == 200

    def test_price_again():
        assert client.get("/price?sku=c").json() == 2

    def test_logo():
        assert client.get("/logo").status_code == 404

    def test_mean():
        assert site_.app.test_client().get("/mean").status_code == 200

    def test_private():
        response = site_.app.test_client().get("/private", follow_redirects=True)
        assert b"Welcome" in response.data

    def test_gone():
        assert site_.app.test_client().get("/gone").status_code == 200`,
};

const resultsOf = (failures, ...names) =>
  names.map((name) => ({ id: `test_web.py::${name}`, outcome: 'failed', failure: failures[name] }));

test('FastAPI and Flask: the request, the answer, the exception and the SQL, without credentials', () => {
  const web = project(WEB, webPython());
  const failures = failuresOf(web);
  const sql = (name) => `INSERT INTO users (name, password) VALUES ('${name}', '***')`;
  expect(failures.test_twice).toMatchObject({
    http: [{ method: 'POST', url: '/users', status: 500, sent: '{"name": "ann", "password": "***"}' }],
    related: [
      { role: 'server', type: 'IntegrityError', locals: { user: "User(name='ann', password='***')" } },
    ],
    sql: sql('ann'),
  });
  expect(failures.test_escaped).toMatchObject({ type: 'IntegrityError', sql: sql('bob') });
  expect(failures.test_escaped.related).toBeUndefined();
  expect(failures.test_invalid.http[0].body).toBe(
    'body.name: Field required; body.password: String should have at least 8 characters',
  );
  expect(failures.test_earlier.http).toEqual([
    { method: 'GET', url: '/orders/1?token=***', status: 403, body: '{"detail": "Not your order"}' },
  ]);
  expect(failures.test_logo.http[0].body).toBe('<image/png, 262144+ bytes>');
  expect(failures.test_private.http).toMatchObject([
    { url: '/private', status: 302, location: '/login?next=/private' },
    { status: 200, body: 'Sign in: Please log in.' },
  ]);
  const raised = ['test_twice', 'test_earlier', 'test_price', 'test_mean', 'test_gone'].map((name) => {
    const [related] = failures[name].related;
    return `${related.role} ${related.type} ${placeOf(related)}`;
  });
  expect(raised).toEqual([
    'server IntegrityError api.py:19',
    'refusal HTTPException api.py:23',
    'server KeyError api.py:32',
    'server ZeroDivisionError site_.py:11',
    'refusal NotFound site_.py:23',
  ]);
  expect(groupByCause(resultsOf(failures, 'test_price', 'test_price_again', 'test_mean'))).toHaveLength(2);

  // Long ids and more causes than fit leave the lines that tell most whole.
  const results = resultsOf(failures, 'test_invalid', 'test_twice', 'test_mean', 'test_gone').map(
    (result) => {
      return { ...result, id: `tests/integration/accounts/${result.id}_with_a_name_that_is_taken` };
    },
  );
  const { text } = runReply({ ...emptyRun(), ending: 'finished', results });
  for (const words of ['POST /users → 500', 'users.name (api.py:19)', 'body.name: Field required'])
    expect(text).toContain(words);
  expect(estimateTokens(text)).toBeLessThanOrEqual(290);
  expect(stored(web)).toContain('UNIQUE constraint failed');
  expect(stored(web)).not.toMatch(/open-se|abc123abc/);
});

test('Django: form errors, a page without its markup, a swallowed exception and its query', () => {
  const site = project(
    {
      'pytest.ini': '[pytest]\nDJANGO_SETTINGS_MODULE = settings',
      'settings.py': `
        SECRET_KEY = "x"
        ROOT_URLCONF = "views"
        INSTALLED_APPS = ["django.contrib.auth", "django.contrib.contenttypes"]
        DATABASES = {"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": ":memory:"}}
        TEMPLATES = [{"BACKEND": "django.template.backends.django.DjangoTemplates", "DIRS": ["."]}]`,
      'page.html': `<!DOCTYPE html><title>Join</title>${'<div></div>'.repeat(50_000)}<p>Welcome</p>`,
      'views.py': `
        from django import forms
        from django.contrib.auth.models import User
        from django.shortcuts import get_object_or_404, render
        from django.urls import path

        class Join(forms.Form):
            email = forms.EmailField()
            password = forms.CharField()

        def join(request):
            form = Join(request.POST or None)
            if form.is_valid():
                User.objects.create(username="ann", password=form.cleaned_data["password"])
            return render(request, "page.html", {"form": form})

        def user(request, name):
            return get_object_or_404(User, username=name)

        urlpatterns = [path("join", join), path("users/<name>", user)]`,
      'test_site.py': `
        from django.contrib.auth.models import User
        from django.test import TestCase

        class Site(TestCase):
            def test_form(self):
                response = self.client.post("/join", {"email": "ann"})
                self.assertEqual(User.objects.count(), 1)

            def test_page(self):
                self.wanted = "Goodbye"
                response = self.client.get("/join")
                self.assertContains(response, self.wanted)

            def test_twice(self):
                self.client.raise_request_exception = False
                for _ in range(2):
                    response = self.client.post("/join", {"email": "a@b.org", "password": "open" + "-sesame"})
                self.assertEqual(response.status_code, 200)

            def test_missing(self):
                self.assertEqual(self.client.get("/users/bob").status_code, 200)

            def test_no_request(self):
                self.assertEqual(1, 2)

            def test_also_missing(self):
                self.assertContains(self.client.get("/users/bob"), "Bob")`,
    },
    djangoPython(),
  );
  const failures = failuresOf(site);
  expect(failures.test_form.http[0]).toMatchObject({
    sent: 'email=ann',
    body: 'email: Enter a valid email address.; password: This field is required.',
  });
  expect(failures.test_page.message).not.toContain('<div>');
  expect(failures.test_page.http[0].body).toBe('Join');
  expect(failures.test_page.frames.map(({ path }) => path)).toEqual(['test_site.py']);
  expect(Object.keys(failures.test_page.locals)).toEqual(['response', 'self.wanted', 'self']);
  expect(placeOf(failures.test_twice.related[0])).toBe('views.py:13');
  expect(failures.test_twice.sql).toMatch(/^INSERT INTO auth_user \(password, .* VALUES \('\*\*\*', NULL/);
  expect(failures.test_missing.sql).toBe("SELECT … FROM auth_user WHERE username = 'bob'");
  expect(groupByCause(resultsOf(failures, 'test_missing', 'test_also_missing'))).toHaveLength(1);
  expect(failures.test_no_request.http).toBeUndefined();
  expect(stored(site)).not.toContain('open-sesame');
});
