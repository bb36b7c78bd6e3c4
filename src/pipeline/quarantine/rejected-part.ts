// The console bundles this too, so it imports nothing.

/** Added to a payload's id to name its rejected records. No producer's id has a control character. */
export const REJECTED_PART = '\x1frejected';
