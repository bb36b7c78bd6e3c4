// `process.exit`, or a failure that nobody asks about, can end Node while events are in memory.

/** Each gives what its sender has to say. */
const warnings = new Set<() => string>();

function warn(code: number): void {
  for (const warning of warnings) console.error(warning());
  if (code === 0) process.exitCode = 1;
}

/** Keeps nothing alive, and does nothing in a Worker or a browser. */
export function warnAtExit(warning: () => string, isNeeded: boolean): void {
  if (isNeeded === warnings.has(warning)) return;
  if (
    typeof process === 'undefined' ||
    Object(globalThis).navigator?.userAgent === 'Cloudflare-Workers'
  )
    return;
  if (warnings.size === 0) process.on('exit', warn);
  if (isNeeded) warnings.add(warning);
  else warnings.delete(warning);
  if (warnings.size === 0) process.off('exit', warn);
}
