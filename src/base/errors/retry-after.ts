/** The pause that a refusal asks for. `Retry-After` holds seconds or a date. */
export function retryAfterSeconds(
  headers: Pick<Headers, 'get'>,
  now = Date.now()
): number | undefined {
  const header = headers.get('retry-after') ?? '';
  const seconds = /^[\d.]+$/.test(header) ? Number(header) : (Date.parse(header) - now) / 1000;
  return Number.isNaN(seconds) ? undefined : Math.max(0, seconds);
}
