export const HEALTH_KINDS = ['slow', 'fixtures', 'slower', 'flaky', 'order', 'idle', 'identical'] as const;
export type HealthKind = (typeof HEALTH_KINDS)[number];
