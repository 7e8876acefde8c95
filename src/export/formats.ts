/** Each format, and its file's name in `.whotests/exports/`. Every command reads this list, so it imports nothing. */
export const FORMATS = {
  json: 'results.json',
  junit: 'junit.xml',
  lcov: 'lcov.info',
  cobertura: 'cobertura.xml',
  'coverage-json': 'coverage.json',
  stryker: 'mutation.json',
};

export type Format = keyof typeof FORMATS;

export const FORMAT_NAMES = Object.keys(FORMATS);
