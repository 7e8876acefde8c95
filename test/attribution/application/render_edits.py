"""Renders edited templates with the real engine, in the contexts that render none of the edited lines."""

import json
import os
import sys
import tempfile
from types import SimpleNamespace

from whotests_frameworks import adapters
from whotests_frameworks.templates import TemplateLog

job = json.load(sys.stdin)
CONTEXTS = [{}, {"a": 1, "c": 0}, {"a": 1, "b": "x", "c": 0}, {"a": 1, "c": 11}, {"items": [1]}]
CONTEXTS = [{"title": "t", "user": {"name": "n"}, **context} for context in CONTEXTS]
statements = set()
listener = SimpleNamespace(
    template_compiled=lambda path, syntax, source, lines: statements.update(
        lines if path == "page.html" else ()
    ),
    template_used=lambda path: None,
    file_read=lambda path: None,
)
log = TemplateLog(os.path.basename, listener)
adapters.when_imported("templates", lambda part: part.observe(log))
sys.addaudithook(lambda event, args: event == "open" and log.holds(os.path.basename(str(args[0]))))


def outcome(render, context):
    try:
        return render(context)
    except Exception as error:
        return type(error).__name__


with tempfile.TemporaryDirectory() as folder:
    for name, text in {"page.html": job["original"], "part.html": "part"}.items():
        with open(os.path.join(folder, name), "w") as file:
            file.write(text)
    if job["syntax"] == "django":
        import django
        from django.conf import settings

        settings.configure(
            TEMPLATES=[{"BACKEND": "django.template.backends.django.DjangoTemplates", "DIRS": [folder]}]
        )
        django.setup()
        from django.template import engines

        engine = engines["django"]
    else:
        import jinja2

        engine = jinja2.Environment(loader=jinja2.FileSystemLoader(folder))

    page = engine.get_template("page.html")
    log.take()
    before = [(context, page.render(context), log.take()["page.html"]) for context in CONTEXTS]
    spared, missed = 0, []
    for edit in job["edits"]:
        # As in selection, a place without a line that the engine reports counts for every rendering.
        is_seen = all(statements.intersection(place) for place in edit["places"])
        lines = {line for place in edit["places"] for line in place}
        others = [(context, text) for context, text, ran in before if is_seen and not ran & lines]
        edited = others and outcome(engine.from_string, edit["text"])
        spared += len(others)
        if any(isinstance(edited, str) or outcome(edited.render, each) != text for each, text in others):
            missed.append(edit["text"])
    print(json.dumps({"spared": spared, "missed": missed}))
