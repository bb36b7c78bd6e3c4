import { Buffer } from 'node:buffer';
import { expect, it } from 'vitest';
import { utf8Pieces } from '../../src/formats/text.ts';

const converted = (bytes: Uint8Array, encoding: string) =>
  Buffer.concat([...utf8Pieces(bytes, encoding)]).toString();

/** Each unit has an odd number of bytes, or of code units, so some piece ends at each place in it. */
it.each([
  ['utf-16le', Buffer.from('🚀\ufeff', 'utf16le'), '🚀\ufeff'],
  ['utf-16be', Buffer.from('🚀é', 'utf16le').swap16(), '🚀é'],
  ['windows-1252', Buffer.from([0x80, 0x61, 0xe9]), '€aé'],
  ['shift_jis', Buffer.from('93fa61', 'hex'), '日a'],
  ['euc-kr', Buffer.from('c7d161', 'hex'), '한a'],
  ['gb18030', Buffer.from('9439fc3661', 'hex'), '😀a'],
])('converts %s alike wherever a piece ends', (encoding, unit, text) => {
  const bytes = Buffer.alloc(unit.length * 300_000, unit);
  expect(converted(bytes, encoding) === text.repeat(300_000)).toBe(true);
});

it('refuses a text that ends inside a character', () => {
  const cut = Buffer.from('a🚀', 'utf16le').subarray(0, 4);
  expect(() => converted(cut, 'utf-16le')).toThrow('not valid UTF-16LE');
});
