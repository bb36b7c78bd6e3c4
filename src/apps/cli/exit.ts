/** Exit code 0 is success, 1 is a check that found something, and 2 is an error. */
export const EXIT_FOUND = 1;
export const EXIT_ERROR = 2;
/** A batch or a table's rewrite waits for a decision, so asking again would not help. */
export const EXIT_HELD = 3;
