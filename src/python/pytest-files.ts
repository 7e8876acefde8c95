/** pytest's configuration files in the order that it tries them, and what each must hold to count as one. */
const REQUIRED_SECTIONS: Readonly<Record<string, RegExp>> = {
  'pytest.toml': /^/,
  '.pytest.toml': /^/,
  'pytest.ini': /^/,
  '.pytest.ini': /^/,
  'pyproject.toml': /^[ \t]*\[tool\.pytest[.\]]/m,
  'tox.ini': /^[ \t]*\[pytest\]/m,
  'setup.cfg': /^[ \t]*\[tool:pytest\]/m,
};

export const PYTEST_FILES: readonly string[] = Object.keys(REQUIRED_SECTIONS);

/** Whether pytest would take its configuration from a file of this name and text. */
export function configuresPytest(name: string, text: string | undefined): boolean {
  return text !== undefined && REQUIRED_SECTIONS[name]!.test(text);
}
