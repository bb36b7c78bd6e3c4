/** Whether a name fits a pattern with `*` and `?`, in any letter case, and in quadratic time. */
export function fits(pattern: string, name: string): boolean {
  const letters = [...name.toLowerCase()];
  let reached = [true, ...letters.map(() => false)];
  for (const wanted of pattern.toLowerCase()) {
    const first = reached.indexOf(true);
    if (first < 0) return false;
    reached = reached.map((_, at, before) =>
      wanted === '*' ? at >= first : !!before[at - 1] && ['?', letters[at - 1]].includes(wanted)
    );
  }
  return reached.at(-1) as boolean;
}
