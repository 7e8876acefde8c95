export const improving = {};
