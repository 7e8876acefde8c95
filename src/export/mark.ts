/** Near the start of every export, by which a later one knows that it may replace the file. */
export const MARK = 'WhoTests';

/** The mark as each format carries it. */
export const MARKED =
  /^(TN:WhoTests\n|<\?xml [^>]*>\s*<!-- Written by WhoTests -->|\{.*("generator"|"framework":\{"name"):"WhoTests")/;
