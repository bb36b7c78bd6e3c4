/** Fails with `tooLate` when the work takes longer. The work is not stopped. */
export function within<Result>(
  ms: number,
  work: Promise<Result>,
  tooLate = (): Error => new Error('Timed out')
): Promise<Result> {
  return new Promise((resolve, reject) => {
    const timer = setTimeout(() => reject(tooLate()), ms);
    work.then(resolve, reject).finally(() => clearTimeout(timer));
  });
}
