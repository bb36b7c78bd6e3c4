// How erasure and suppression tell a person's values from others'.

/** By JSON Pointer. A record is the subject's if each of these fields has one of its values. */
export type Subject = Readonly<Record<string, readonly string[]>>;

/** Spaces around a value never count, and nor does the letter case of an address. */
export function comparable(text: string): string {
  const trimmed = text.trim();
  return trimmed.includes('@') ? trimmed.normalize().toLowerCase() : trimmed;
}

/**
 * An address, or a long id. Any other value, such as 7, a date or a name, is in other people's text
 * too, so finding it where no field can be told is no reason to remove anything.
 */
export const isDistinctive = (value: string): boolean =>
  /[^\s@]@[^\s@]/.test(value) || (/\d/.test(value) && value.replace(/[^a-z\d]/gi, '').length >= 9);

export const combinations = (lists: readonly (readonly string[])[]): string[][] =>
  lists.reduce<string[][]>(
    (heads, list) => heads.flatMap((head) => list.map((last) => [...head, last])),
    [[]]
  );

/** As JSON and forms spell characters. */
export function unescaped(text: string): string {
  return text.replace(/\\u([\da-f]{4})|%([2-7][\da-f])|\\([nrt/"])/gi, (_, wide, byte, letter) => {
    if (letter) return '/"'.includes(letter) ? letter : ' ';
    return String.fromCharCode(Number.parseInt(wide ?? byte, 16));
  });
}
