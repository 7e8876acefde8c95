import gzip

import pytest
from whotests_plugin.reporting.bodies import LONGEST, summary_of

HTML, JSON = "text/html; charset=utf-8", "application/json"
UPLOAD = (
    b'--b\r\nContent-Disposition: form-data; name="password"\r\n\r\nhunter2\r\n'
    b'--b\r\nContent-Disposition: form-data; name="file"; filename="a.txt"\r\n\r\n' + b"a\r\n\r\n" * 50_000
)


@pytest.mark.parametrize(
    ("body", "kind", "summary"),
    [
        (
            b'<title>Join</title><ul class="errorlist"><li>Too short<li>Taken</ul><p>Hi',
            HTML,
            "Too short Taken",
        ),
        (
            b'<body class="error-page"><title>Gone</title><h1>Gone</h1><p>No <b>such</b> page',
            HTML,
            "Gone: No such page",
        ),
        (
            b'<div class="error" hidden>Offline</div><p role="alert">Saved &amp; sent</p>x',
            HTML,
            "Saved & sent",
        ),
        (
            b'{"items": [], "error": "caf\\u00e9", "token": "abc"}',
            JSON,
            '{"error": "café", "items": [], "token": "***"}',
        ),
        (b'{"cut": "sho', JSON, '{"cut": "sho'),
        ("café".encode("latin-1"), "text/plain; charset=latin-1", "café"),
        (b"\x89PNG\0\0", "image/png", "<image/png, 6 bytes>"),
        (b"name=a+b&pass%77ord=x", "application/x-www-form-urlencoded", "name=a b&password=***"),
        (UPLOAD, "multipart/form-data; boundary=b", "password=***&file=<file>"),
    ],
    ids=range(9),
)
def test_the_telling_part(body, kind, summary):
    assert summary_of(body, kind, set()) == summary


def test_a_compressed_body_is_read_and_a_huge_one_is_cut():
    assert summary_of(gzip.compress(b"a" * 10**7), "text/plain", set(), "gzip") == "a" * (LONGEST - 1) + "…"
