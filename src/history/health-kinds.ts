export const HEALTH_KINDS = [
  'slow',
  'fixtures',
  'slower',
  'flaky',
  'order',
  'idle',
  'identical',
  'missed',
  'shared',
] as const;
export type HealthKind = (typeof HEALTH_KINDS)[number];
