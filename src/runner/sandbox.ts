export const FENCE_TURNED_OFF = 'WHOTESTS_FENCE=0 turns it off';

export const wantsFence = (): boolean => process.env.WHOTESTS_FENCE !== '0';

/** The one line that a reply gives when changed or invented code ran without the kernel's fence. */
export const unfencedNote = (why: string): string[] =>
  why
    ? [`The sandbox has no kernel fence (${why}), so it does not see what C code and other programs do.`]
    : [];
