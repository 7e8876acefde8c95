import { expect } from 'vitest';
import { djangoPython, webPython } from '../../support/frameworks.ts';
import { project } from '../../support/project.ts';

export function record(made, ...args) {
  const { status, stdout, stderr } = made.whotests('run', ...args);
  expect(status, stdout + stderr).toBe(0);
  return made;
}

/** The last parts of tests' ids, without `test_`, sorted. */
export const namesOf = (tests) => tests.map(({ id }) => id.replace(/.*::test_/, '')).sort();

export function djangoSite() {
  return project(
    {
      'pytest.ini': '[pytest]\npythonpath = .\nDJANGO_SETTINGS_MODULE = shop.settings\n',
      'shop/__init__.py': '',
      'shop/settings.py': `
        SECRET_KEY = "x"
        ROOT_URLCONF = "shop.urls"
        INSTALLED_APPS = ["django.contrib.auth", "django.contrib.contenttypes", "django.contrib.admin", "shop"]
        TEMPLATES = [{"BACKEND": "django.template.backends.django.DjangoTemplates", "APP_DIRS": True}]
        REST_FRAMEWORK = {"DEFAULT_AUTHENTICATION_CLASSES": [], "UNAUTHENTICATED_USER": None}
      `,
      'shop/migrations/0001_initial.py': `
        from django.db import migrations


        def fill(apps, schema_editor):
            a = 1
            b = 2
            c = 3
            d = 4
            return a + b + c + d


        class Migration(migrations.Migration):
            operations = [migrations.RunPython(fill)]
      `,
      'shop/views.py': `
        from django.http import HttpResponse
        from django.shortcuts import render
        from django.views import View
        from django.views.decorators.cache import cache_page
        from rest_framework import response, viewsets


        def order(request, id):
            if id == 0:
                return HttpResponse(status=404)
            return render(request, "order.html", {"admin": "admin" in request.GET, "items": range(id - 1)})


        def menu(request):
            return render(request, "menu.html")


        @cache_page(60)
        def news(request):
            return render(request, "news.html")


        class Cart(View):
            def get(self, request):
                return HttpResponse("cart")

            def delete(self, request):
                return HttpResponse(status=204)


        class Items(viewsets.ViewSet):
            def list(self, request):
                return response.Response([])

            def retrieve(self, request, pk):
                return response.Response({"pk": pk})
      `,
      'shop/urls.py': `
        from django.contrib import admin
        from django.urls import include, path
        from rest_framework.routers import DefaultRouter

        from . import views

        router = DefaultRouter()
        router.register("items", views.Items, "item")
        urlpatterns = [
            path("admin/", admin.site.urls),
            path("orders/<int:id>/", views.order, name="order"),
            path("menu/", views.menu),
            path("news/", views.news),
            path("cart/", views.Cart.as_view()),
            path("api/", include(router.urls)),
        ]
      `,
      'shop/templates/base.html': `
        <html>
        {% block body %}
          <p>Replaced</p>
        {% endblock %}
        </html>
      `,
      'shop/templates/order.html': `
        {% extends "base.html" %}
        {% load i18n %}
        Never shown
        {% block body %}
          {% if admin %}
            <button>Delete</button>
            {% blocktranslate %}
              Careful
            {% endblocktranslate %}
          {% else %}
            <p>Guest</p>
          {% endif %}
          {% for item in items %}
            {% include "item.html" %}
          {% endfor %}
          {% comment %}
            Old
          {% endcomment %}
          {% verbatim %}
            {{ raw }}
          {% endverbatim %}
        {% endblock %}
      `,
      'shop/templates/item.html': '<li>{{ item }}</li>\n{% if item > 5 %}\n<b>Many</b>\n{% endif %}\n',
      'shop/templates/menu.html':
        '{% load cache %}{% cache 60 menu %}\n{% include "links.html" %}\n{% endcache %}\n',
      'shop/templates/links.html': '<a>Home</a>\n',
      'shop/templates/news.html': '<p>News</p>\n',
      'shop/templates/unused.html': '<p>One</p>\n\n{% if two %}\n<p>Two</p>\n{% endif %}\n',
      'tests/test_site.py': `
        import asyncio

        from rest_framework.test import APIClient


        def test_guest(client):
            assert b"Guest" in client.get("/orders/1/").content


        def test_admin(client):
            assert b"Delete" in client.get("/orders/1/?admin").content


        def test_items(client):
            assert b"<li>1</li>" in client.post("/orders/3/").content


        def test_missing(client):
            assert client.get("/orders/0/").status_code == 404


        def test_menu(client):
            assert b"Home" in client.get("/menu/").content


        def test_menu_again(client):
            assert b"Home" in client.get("/menu/").content


        def test_news(client):
            assert b"News" in client.get("/news/").content


        def test_news_again(client):
            assert b"News" in client.get("/news/").content


        def test_cart(async_client):
            assert asyncio.run(async_client.get("/cart/")).status_code == 200


        def test_api():
            assert APIClient().get("/api/items/7/", format="json", HTTP_ACCEPT="application/json").data == {"pk": "7"}
      `,
    },
    djangoPython(),
  );
}

/** Flask is first imported inside a test, and each test gets an application of its own. */
export function flaskSite() {
  return project(
    {
      'pytest.ini': '[pytest]\npythonpath = .\n',
      'site_/__init__.py': `
        from flask import Flask, abort, render_template, request


        def create_app():
            app = Flask(__name__)

            @app.route("/orders/<int:id>", methods=["GET", "POST"])
            def order(id):
                if id == 0:
                    abort(404)
                return render_template("order.html", admin="admin" in request.args, items=range(id - 1))

            @app.delete("/orders/<name>")
            def cancel(name):
                return name

            return app
      `,
      'site_/templates/base.html': '<html>\n{% block body %}\n  <p>Replaced</p>\n{% endblock %}\n</html>\n',
      'site_/templates/macros.html': `
        {% macro row(item) %}
          <li>{{ item }}</li>
        {% endmacro %}
        {% macro unused() %}
          <hr>
        {% endmacro %}
      `,
      'site_/templates/order.html': `
        {% extends "base.html" %}
        {% from "macros.html" import row %}
        {% block body %}
          {% if admin %}
            <button>Delete</button>
          {% elif items %}
            {% for item in items -%}
              {{ row(
                item
              ) }}
            {% endfor %}
          {% else %}
            <p>Guest</p>
          {% endif %}
        {% endblock %}
      `,
      'tests/test_site.py': `
        def client():
            from site_ import create_app

            return create_app().test_client()


        def test_guest():
            assert "Guest" in client().get("/orders/1").text


        def test_admin():
            assert "Delete" in client().get("/orders/1?admin").text


        def test_items():
            assert "<li>1</li>" in client().post("/orders/3").text


        def test_missing():
            assert client().get("/orders/0").status_code == 404
      `,
    },
    webPython(),
  );
}
