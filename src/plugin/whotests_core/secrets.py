"""Masks credentials in what is shown or stored. They are known by their name or by their form."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

MASK = "***"

# A name is matched by its end, so `new_password2` is one and `password_field` is not.
_SECRET_NAME = re.compile(
    r"(pass(word|wd|phrase)|(^|_)(pass|pw)|(db|user)_pwd|secrets?|credentials?|authorization|cookies?|jwt"
    r"|(api|private|access|secret|signing|session)_?key|session_?id"
    r"|(access|refresh|auth|api|id|bearer|csrf|xsrf|middleware|session|reset|user|admin)_?token)"
    r"(_?(\d|hash|confirm|confirmation|again))?$"
)
_NAME = re.compile(
    r"""(?<![\w-])([\w-]{2,60})(\\?["']?\]? ?[:=] ?|" value=|(?<=[\w-])', (?=b?'))""", re.ASCII
)
_QUOTED = re.compile(r"""\[?b?(\\?["'])((?:(?!\1)(?:\\.|[^\n])){1,4000})""")
_BARE = re.compile(r"""[^\s&;,"'<>()\[\]{}=\\][^\s&;,"'<>)\]}\\]*""")
# Constants, and the placeholders of SQL.
_NO_VALUE = re.compile(r"None|True|False|\?|%s?|\$\d+|:[a-z_]+")
_REST_OF_LINE = re.compile(r"""[^\n\r"'\\]+""")
_HEADER = re.compile(r"(authorization|cookie|x-[\w-]+)$", re.IGNORECASE)
_SENTENCE = re.compile(r"(?!Bearer|Basic|Token|Digest)[A-Z][a-z]*( [^\s=]+)+")
_FORMS = re.compile(
    r"://[^\s/:@]{0,200}:([^\s/]{1,200})@"
    r"|\b(?:Bearer|Basic|Token) ((?=[a-zA-Z]*[\d_.=-]\S)[\w.~+/=-]{8,})"
    r"|\b(eyJ[\w-]{8,}\.[\w.-]+)"
    r"|((?:\bpbkdf2[_:]|\bscrypt[:$]|\bmd5\$|\$argon2|\$2[aby]\$)[\w$:=,./+-]{15,}[\w=./+])"
    r"|\[SQL: (?=[^\]]{0,4000}(?:password|token|secret))[^\]]{1,4000}\](?:\s|\\n)\[parameters: ([^\]]+)"
    r"|<Cookie [\w-]+=(\S+)"
    r"|PRIVATE KEY-----([^-]+)"
    r"|(?i:\bpassword) '([^'\n]+)'(?=;|$)"
)


def is_secret(name: str, value: str) -> bool:
    """Whether a variable, field, column or header of that name holds a credential."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|-", "_", name).lower()
    if not value or value == MASK or _SENTENCE.fullmatch(value):
        # A form's errors stand under the names of its fields.
        return False
    if _SECRET_NAME.search(words):
        return True
    # A parser has tokens too, but they are short or plain words.
    return words.endswith("token") and bool(re.fullmatch(r"(?=.*[\d_-])[\w.~+/=:-]{8,}|\w{20,}", value))


def mask(text: str, known: Iterable[str] = (), *, is_source: bool = False) -> str:
    """`known` are credentials seen elsewhere. In source, `password=name` holds none."""
    pieces, done = [], 0
    for start, end in sorted(_spans(text, is_source)):
        if start >= done:
            pieces += [text[done:start], MASK]
        done = max(done, end)
    text = "".join([*pieces, text[done:]])
    for secret in sorted(known, key=len, reverse=True):
        # A password such as `admin` or `password` is also an ordinary word.
        if re.fullmatch(r"[a-z]{0,11}|.{0,5}", secret) is None:
            text = text.replace(secret, MASK)
    return text


def secrets_in(text: str, *, is_source: bool = False) -> set[str]:
    return {text[start:end] for start, end in _spans(text, is_source)}


def _spans(text: str, is_source: bool) -> Iterator[tuple[int, int]]:
    for form in _FORMS.finditer(text):
        yield form.span(form.lastindex or 0)
    for named in _NAME.finditer(text):
        name, separator = named.groups()
        # In `('password', 'email')` the second is another name. Only headers come in such pairs.
        if separator == "', " and not _HEADER.match(name):
            continue
        if quoted := _QUOTED.match(text, named.end()):
            if is_secret(name, quoted[2]):
                yield quoted.span(2)
        elif is_source:
            continue
        elif separator == "=":
            bare = _BARE.match(text, named.end())
            in_query = name == "token" and text[named.start() - 1 : named.start()] in ("?", "&")
            if bare and not _NO_VALUE.fullmatch(bare[0]) and (in_query or is_secret(name, bare[0])):
                yield bare.span()
        elif separator == ": ":
            is_header = _HEADER.match(name)
            value = (_REST_OF_LINE if is_header else _BARE).match(text, named.end())
            # In `bad password: too short`, a plain word follows.
            if value and (is_header or not value[0].rstrip(".").isalpha()) and is_secret(name, value[0]):
                yield value.span()
