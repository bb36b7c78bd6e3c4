/** An item of `GET /objects`. */
export interface StoredObject {
  readonly path: string;
  readonly size: number;
  readonly modified: string;
  readonly id?: string;
  readonly digest?: string;
  readonly received?: string;
  readonly key?: string;
  readonly contract?: string;
  readonly violates?: string;
  readonly events?: number;
}

/** The path inside its stream's folder. */
export const nameOfPath = (path: string): string => path.split('/').slice(3).join('/') || path;

/** What a stored name keeps of an id that is too long for it. */
const SURELY_KEPT = 100;

/** What the stored names of all ids that start with `text` start with, by the rule of `nameOf`. */
export function namePrefix(text: string): string {
  const escaped = (byte: number): string => `~${byte.toString(16).toUpperCase().padStart(2, '0')}`;
  return text
    .replace(/^[._]|[^\w.-]/gu, (sign) =>
      Array.from(new TextEncoder().encode(sign), escaped).join('')
    )
    .slice(0, SURELY_KEPT);
}
