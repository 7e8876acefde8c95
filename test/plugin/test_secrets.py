import pytest
from whotests_core.secrets import is_secret, mask, secrets_in


@pytest.mark.parametrize(
    "text",
    [
        "postgresql://shop:%s@db:5432/shop",
        "redis://:%s@cache",
        "host=db password=%s user=shop",
        "/login?next=/&token=%s&page=2",
        "username=ann&new_password2=%s",
        '{"name": "ann", "accessToken": "%s"}',
        'b\'{\\"password\\":\\"%s\\"}\'',
        "<QueryDict: {'password': ['%s']}>",
        "User(name='ann', hashed_password='%s')",
        "{'Authorization': '%s', 'Accept': 'text/html'}",
        "[(b'x-api-key', b'%s'), (b'host', b'shop')]",
        "sent Bearer %s to the server",
        "Cookie: %s\nAccept: text/html",
        "<Cookies[<Cookie session=%s for shop/>]>",
        '<input name="csrfmiddlewaretoken" value="%s">',
        "os.environ['SECRET_KEY'] = '%s'",
        "logging in with password: %s",
        "ALTER ROLE ann PASSWORD '%s'",
        "{'token': '%s'}",
        "[SQL: UPDATE users SET password=?]\n[parameters: %s]",
    ],
)
def test_a_credential_is_masked_and_nothing_else(text):
    assert mask(text % "s3cr3t-Value") == text % "***"
    assert secrets_in(text % "s3cr3t-Value") == {"s3cr3t-Value"}


@pytest.mark.parametrize(
    "text",
    [
        '{"password": ["This field is required."]}',
        "bad password: too short",
        "fields = ('password', 'email')",
        "Token(token='SELECT', password=None, token_type='bearer')",
        "Basic authentication failed at http://shop:8000/a@b",
        "assert password == other",
    ],
)
def test_what_only_looks_like_one_stays(text):
    assert mask(text) == text


def test_forms_that_need_no_name():
    assert mask("row (1, pbkdf2_sha256$1000$salt$aGFzaGhhc2g=, ann)") == "row (1, ***, ann)"
    assert mask("'eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOjF9.c2ln' expired") == "'***' expired"


def test_source_keeps_its_names_and_known_values_are_masked_anywhere():
    assert (
        mask('login(password=given, secret="abc")', is_source=True) == 'login(password=given, secret="***")'
    )
    assert mask("admin sent hunter2", known=["hunter2", "admin"]) == "admin sent ***"
    assert is_secret("DB_PASS", "x") and not is_secret("password_field", "x") and not is_secret("bypass", "x")
