/** For `skipIf`: true when something that tests need is not here, which it also prints. */
export function lacks(what, isHere) {
  if (!isHere) process.stderr.write(`Tests that need ${what} are skipped.\n`);
  return !isHere;
}

export const lacksPosix = () => lacks('Linux or macOS', process.platform !== 'win32');
export const lacksLinux = () => lacks('Linux', process.platform === 'linux');
