import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { editedPlaces, followTemplateLines } from '../../../src/attribution/application/template-edits.ts';
import { djangoPython, webPython } from '../../support/frameworks.ts';

const BODY = `<h1>{{ title|upper }}</h1>
{% if a %}
  <p class="a">{{ user.name }} 12</p>
  {% if b == "x" %}
    <b>both</b>
  {% elif c > 10 %}
    {% include "part.html" %}
  {% endif %}
{% else %}
  {# a note #}
  {% for item in items %}
    <li>{{ item }}</li>
  {% endfor %}
{% endif %}
`;
const TEMPLATES = {
  django: `${BODY}{% if c %}\n{{ b|default:"no" }}\n{% verbatim %}\n{{ x }}\n{% endverbatim %}\n{% endif %}\n`,
  jinja: `{% macro row(x) -%}\n{% if c %}\n{{ kwargs }}\n{% endif %}\n{%- endmacro %}\n${BODY}{{ row(1, k=2) }}\n{% if c %}\n{{ "}}" }}\n{{- {"a": {"b": 1}} }}\n{% raw %}\n{{ x }}\n{% endraw %}\n{% endif %}\n`,
};
const INSERTS = [
  'x',
  ' ',
  '\n',
  '"',
  '.',
  '0',
  '|',
  '-',
  '_',
  '{{',
  '}}',
  '{%',
  '{#',
  'not ',
  ' or a',
  '{{ b }}',
  '{{ not }}',
];

/** Every edit that deletes one character, or inserts one of `INSERTS`. */
function* editsOf(text) {
  for (let at = 0; at < text.length; at++) {
    yield text.slice(0, at) + text.slice(at + 1);
    for (const insert of INSERTS) yield text.slice(0, at) + insert + text.slice(at);
  }
}

test.each([
  ['django', djangoPython],
  ['jinja', webPython],
])('an edit that is taken as local changes no rendering by %s that avoids its lines', (syntax, python) => {
  const original = TEMPLATES[syntax];
  const edits = [...new Set(editsOf(original))].flatMap((text) => {
    const places = editedPlaces(original, text, syntax);
    return places ? { text, places } : [];
  });
  const input = JSON.stringify({ syntax, original, edits });
  const env = { ...process.env, PYTHONPATH: join(import.meta.dirname, '../../../src/plugin') };
  const output = execFileSync(python(), ['-B', join(import.meta.dirname, 'render_edits.py')], { input, env });
  const { spared, missed } = JSON.parse(output);
  expect(missed.slice(0, 3)).toEqual([]);
  expect(spared).toBeGreaterThan(1000);
});

test('a line is not taken for its twin in another branch', () => {
  const { map } = followTemplateLines(
    '{% if a %}\nx\n{% else %}\ny\n{% endif %}',
    '{% if a %}\n{% else %}\nx\ny\n{% endif %}',
  );
  expect([2, 3, 4].map(map)).toEqual([undefined, 2, 4]);
});
