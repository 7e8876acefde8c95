// Small applications, each with the kind of test support that its framework's users write.

const SQLITE = '{"ENGINE": "django.db.backends.sqlite3", "NAME": "dev.sqlite3"}';

export const djangoShop = (database = SQLITE) => ({
  'pytest.ini': '[pytest]\npythonpath = .\nDJANGO_SETTINGS_MODULE = settings\n',
  'settings.py': `
    SECRET_KEY = "x"
    ROOT_URLCONF = "urls"
    LOGIN_URL = "/login/"
    USE_TZ = True
    DEFAULT_AUTO_FIELD = "django.db.models.AutoField"
    DATABASES = {"default": ${database}}
    INSTALLED_APPS = ["django.contrib.auth", "django.contrib.contenttypes", "django.contrib.sessions", "shop"]
    MIGRATION_MODULES = dict.fromkeys(["auth", "contenttypes", "sessions"])
    MIDDLEWARE = [
        "django.contrib.sessions.middleware.SessionMiddleware",
        "django.contrib.auth.middleware.AuthenticationMiddleware",
    ]
    TEMPLATES = [{"BACKEND": "django.template.backends.django.DjangoTemplates", "APP_DIRS": True}]
    PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
  `,
  'urls.py': `
    from django.urls import path
    from rest_framework.routers import SimpleRouter
    from shop import api, views

    router = SimpleRouter()
    router.register("api/orders", api.OrderViewSet, basename="order")
    urlpatterns = [
        path("orders/", views.OrderList.as_view(), name="orders"),
        path("orders/new/", views.OrderCreate.as_view(), name="order-new"),
        path("orders/<int:order_id>/cancel/", views.cancel, name="cancel"),
        path("orders/<int:order_id>/rename/", views.rename, name="rename"),
        path("report/", views.report, name="report"),
        *router.urls,
    ]
  `,
  'shop/__init__.py': '',
  'shop/templates/shop/order_list.html':
    '<h1>Orders</h1>{% for order in object_list %}<p>{{ order.title }}</p>{% endfor %}',
  'shop/templates/shop/order_form.html': '<form>{{ form }}</form>',
  'shop/models.py': `
    from django.conf import settings
    from django.core.validators import MaxValueValidator, MinValueValidator
    from django.db import models

    class Order(models.Model):
        owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE)
        title = models.CharField(max_length=40)
        total = models.IntegerField(validators=[MinValueValidator(100), MaxValueValidator(500)])
        status = models.CharField(max_length=9, default="open", choices=[(s, s) for s in ("open", "shipped", "cancelled")])

        def is_large(self):
            return self.total >= 300

    class Line(models.Model):
        order = models.ForeignKey(Order, models.CASCADE, related_name="lines")
        quantity = models.IntegerField()
        code = models.CharField(max_length=3)
  `,
  'shop/views.py': `
    from django.contrib.auth.decorators import login_required, user_passes_test
    from django.contrib.auth.mixins import LoginRequiredMixin
    from django.http import HttpResponse, JsonResponse
    from django.shortcuts import get_object_or_404, redirect
    from django.urls import reverse_lazy
    from django.views.decorators.http import require_POST
    from django.views.generic import CreateView, ListView

    from shop.models import Order

    class OrderList(LoginRequiredMixin, ListView):
        def get_queryset(self):
            return Order.objects.filter(owner=self.request.user).order_by("title")

    class OrderCreate(LoginRequiredMixin, CreateView):
        model = Order
        fields = ["title", "total"]
        success_url = reverse_lazy("orders")

        def form_valid(self, form):
            form.instance.owner = self.request.user
            return super().form_valid(form)

    @login_required
    @require_POST
    def cancel(request, order_id):
        order = get_object_or_404(Order, pk=order_id, owner=request.user)
        if order.status == "shipped":
            return HttpResponse("Too late", status=409)
        order.status = "cancelled"
        order.save()
        return redirect("orders")

    @login_required
    @require_POST
    def rename(request, order_id):
        order = Order.objects.get(pk=order_id)
        order.title = request.POST["title"]
        order.save()
        return HttpResponse(status=204)

    @user_passes_test(lambda user: user.is_staff)
    def report(request):
        return JsonResponse({"orders": Order.objects.count()})
  `,
  'shop/api.py': `
    from rest_framework import permissions, serializers, viewsets

    from shop.models import Order

    class OrderSerializer(serializers.ModelSerializer):
        class Meta:
            model = Order
            fields = ["id", "title", "total"]

    class OrderViewSet(viewsets.ModelViewSet):
        serializer_class = OrderSerializer
        permission_classes = [permissions.IsAuthenticated]

        def get_queryset(self):
            return Order.objects.filter(owner=self.request.user)

        def perform_create(self, serializer):
            serializer.save(owner=self.request.user)
  `,
  'shop/services.py': `
    from shop.models import Order

    def purge_below(limit: int) -> int:
        deleted, _ = Order.objects.filter(total__lt=limit).delete()
        return deleted

    def pieces(order: Order) -> int:
        return sum(line.quantity for line in order.lines.all())

    def ship(order_id: int) -> None:
        order = Order.objects.get(pk=order_id)
        if order.status != "open":
            raise ValueError("Only an open order can be shipped")
        order.status = "shipped"
        order.save()

    def with_tax(price: int) -> int:
        return price + price // 5
  `,
  'tests/__init__.py': '',
  'tests/factories.py': `
    import factory
    from django.contrib.auth import get_user_model

    from shop.models import Order

    class UserFactory(factory.django.DjangoModelFactory):
        class Meta:
            model = get_user_model()

        username = factory.Sequence(lambda n: f"user{n}")

    class OrderFactory(factory.django.DjangoModelFactory):
        class Meta:
            model = Order

        owner = factory.SubFactory(UserFactory)
        title = factory.Faker("word")
        total = factory.Faker("pyint", min_value=100, max_value=500)
  `,
});

/** The same application, tested with `TestCase` and a mixin. */
export const DJANGO_MIXIN = {
  'tests/factories.py': '',
  'tests/helpers.py': `
    from django.contrib.auth.models import User

    from shop.models import Order

    class ShopMixin:
        def setUp(self):
            self.customer = User.objects.create_user("customer")
            self.client.force_login(self.customer)

        def make_order(self, owner=None, title="Tea"):
            return Order.objects.create(owner=owner or self.customer, title=title, total=100)
  `,
};

const DATABASE = `
    from sqlalchemy import ForeignKey, String, create_engine
    from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column, sessionmaker

    engine = create_engine("sqlite:///dev.db")
    Session = sessionmaker(engine)

    class Base(DeclarativeBase):
        pass

    class User(Base):
        __tablename__ = "users"
        id: Mapped[int] = mapped_column(primary_key=True)
        name: Mapped[str]
        is_active = is_authenticated = True

        def get_id(self):
            return str(self.id)

    class Note(Base):
        __tablename__ = "notes"
        id: Mapped[int] = mapped_column(primary_key=True)
        user_id: Mapped[int] = mapped_column(ForeignKey("users.id"))
        title: Mapped[str] = mapped_column(String(20))
        stars: Mapped[int] = mapped_column(default=1)

    Base.metadata.create_all(engine)
`;

export const FASTAPI_NOTES = {
  'pytest.ini': '[pytest]\npythonpath = .\n',
  'notes/__init__.py': '',
  'notes/database.py': DATABASE,
  'notes/main.py': `
    from fastapi import Depends, FastAPI, Header, HTTPException
    from pydantic import BaseModel, Field
    from sqlalchemy import select

    from notes.database import Note, Session, User

    app = FastAPI()

    class NoteIn(BaseModel):
        title: str = Field(pattern="^[A-Z]{4}$")
        stars: int = Field(ge=1, le=5)

    def _session():
        with Session() as session:
            yield session

    def _caller(authorization: str = Header(""), session=Depends(_session)):
        user = session.scalar(select(User).where(User.name == authorization))
        if not user:
            raise HTTPException(401, "Who are you?")
        return user

    @app.get("/notes")
    def list_notes(user=Depends(_caller), session=Depends(_session)):
        notes = session.scalars(select(Note).where(Note.user_id == user.id))
        return [{"id": note.id, "title": note.title} for note in notes]

    @app.post("/notes", status_code=201)
    def add_note(given: NoteIn, user=Depends(_caller), session=Depends(_session)):
        note = Note(user_id=user.id, title=given.title, stars=given.stars)
        session.add(note)
        session.commit()
        return {"id": note.id, "title": note.title}

    @app.delete("/notes/{note_id}", status_code=204)
    def delete_note(note_id: int, user=Depends(_caller), session=Depends(_session)):
        note = session.get(Note, note_id)
        if not note or note.user_id != user.id:
            raise HTTPException(404, "No such note")
        session.delete(note)
        session.commit()
  `,
  'notes/queries.py': `
    from sqlalchemy import select
    from sqlalchemy.orm import Session

    from notes.database import Note, User

    def best(session: Session, user: User, least: int) -> list[Note]:
        return list(session.scalars(select(Note).where(Note.user_id == user.id, Note.stars >= least)))
  `,
  'tests/conftest.py': `
    import pytest
    from fastapi.testclient import TestClient
    from sqlalchemy import create_engine
    from sqlalchemy.orm import sessionmaker

    from notes.database import Base, User
    from notes.main import _session, app

    @pytest.fixture
    def sessions(tmp_path):
        engine = create_engine(f"sqlite:///{tmp_path}/notes.db")
        Base.metadata.create_all(engine)
        yield sessionmaker(engine)
        engine.dispose()

    @pytest.fixture
    def session(sessions):
        with sessions() as session:
            yield session

    @pytest.fixture
    def client(sessions):
        def own():
            with sessions() as session:
                yield session

        app.dependency_overrides[_session] = own
        yield TestClient(app)
        app.dependency_overrides.clear()

    def _user(session, name):
        session.add(user := User(name=name))
        session.commit()
        return user

    @pytest.fixture
    def user(session):
        return _user(session, "ada")

    @pytest.fixture
    def auth_headers(user):
        return {"Authorization": user.name}

    @pytest.fixture
    def other_headers(session):
        return {"Authorization": _user(session, "grace").name}
  `,
};

export const FLASK_NOTES = {
  'pytest.ini': '[pytest]\npythonpath = .\n',
  'notes/__init__.py': '',
  'notes/database.py': DATABASE,
  'notes/web.py': `
    from flask import Flask, abort, flash, redirect, render_template_string, request
    from flask_login import LoginManager, current_user, login_required

    from notes.database import Note, User

    def create_app(session):
        app = Flask(__name__)
        app.secret_key = "x"
        manager = LoginManager(app)
        manager.user_loader(lambda key: session.get(User, int(key)))

        @app.route("/notes/<int:note_id>", methods=["GET", "POST"])
        @login_required
        def edit(note_id):
            note = session.get(Note, note_id) or abort(404)
            if note.user_id != current_user.id:
                abort(403)
            if request.method == "POST":
                note.title = request.form["title"]
                session.commit()
                flash("Saved")
                return redirect(f"/notes/{note.id}")
            return render_template_string("<title>Edit</title><h1>{{ note.title }}</h1>", note=note)

        return app
  `,
  'tests/conftest.py': `
    import pytest
    from sqlalchemy import create_engine
    from sqlalchemy.orm import Session

    from notes.database import Base, Note, User
    from notes.web import create_app

    @pytest.fixture
    def session():
        engine = create_engine("sqlite://")
        Base.metadata.create_all(engine)
        with Session(engine) as session:
            yield session

    @pytest.fixture
    def app(session):
        return create_app(session)

    @pytest.fixture
    def user(session):
        session.add(user := User(name="ada"))
        session.commit()
        return user

    @pytest.fixture
    def make_note(session):
        def make(user, title="Milk"):
            session.add(note := Note(user_id=user.id, title=title))
            session.commit()
            return note

        return make
  `,
};
