/** Written near the start of every export, so that a later export knows that it may replace the file. */
export const MARK = 'WhoTests';

export const MARKED =
  /^(TN:WhoTests\n|<\?xml [^>]*>\s*<!-- Written by WhoTests -->|\{.*("generator"|"framework":\{"name"):"WhoTests")/;
