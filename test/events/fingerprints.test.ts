import { execFileSync, spawnSync } from 'node:child_process';
import { describe, expect, it } from 'vitest';
import { fingerprintsOf } from '../../src/stream/events/fingerprints.ts';

const KEY = Uint8Array.from({ length: 32 }, (_, at) => at);
const hasOpenssl = spawnSync('openssl', ['list', '-mac-algorithms']).stdout?.includes('SIPHASH');

const linesOf = (lines: Uint8Array[]) => Buffer.concat(lines.flatMap((it) => [it, Buffer.of(10)]));
const textOf = (length: number) =>
  Uint8Array.from({ length }, (_, at) => (at * 37 + length) % 256).map((it) =>
    it === 10 ? 11 : it
  );

function hexOf(ids: Uint8Array[], values = ids, key = KEY) {
  const { buffer } = fingerprintsOf(key, linesOf(ids), linesOf(values));
  return Buffer.from(buffer).toString('hex').match(/.{48}/g) ?? [];
}

function openssl(input: Uint8Array, key: Uint8Array, size: number, c: number, d: number) {
  const options = [`hexkey:${Buffer.from(key).toString('hex')}`, `size:${size}`];
  options.push(`c-rounds:${c}`, `d-rounds:${d}`);
  const args = ['mac', ...options.flatMap((option) => ['-macopt', option]), 'SIPHASH'];
  return execFileSync('openssl', args, { input }).toString().trim().toLowerCase();
}

describe('fingerprints', () => {
  it("hash ids as SipHash's reference vectors say", () => {
    const ids = [0, 1, 2].map((length) => KEY.subarray(0, length));
    expect(hexOf(ids).map((hex) => hex.slice(0, 32))).toEqual([
      'a3817f04ba25a8e66df67214c7550293',
      'da87c1d86b99af44347659119b22fc45',
      '8177228da4a45dc7fca38bdef60affe4',
    ]);
  });

  it('never change', () => {
    const value = Buffer.from('{"id":"order-1","name":"Zoë"}');
    expect(hexOf([Buffer.from('order-1')], [value])).toEqual([
      'f0a0ee2858aead330f3e6dea1a04c92c27bf92c640577377',
    ]);
  });

  it.skipIf(!hasOpenssl)('agree with OpenSSL, for lines of any length', () => {
    const lengths = [...Array(18).keys(), 255, 256, 257, 32_767, 32_768, 32_769, 200_003];
    const lines = lengths.map(textOf);
    expect(hexOf(lines)).toEqual(
      lines.map(
        (line) =>
          openssl(line, KEY.subarray(0, 16), 16, 2, 4) + openssl(line, KEY.subarray(16), 8, 1, 3)
      )
    );
  });

  it('do not depend on the lines around them', () => {
    const short = Array.from({ length: 3000 }, (_, at) => textOf(at % 5));
    const mixed = Array.from({ length: 3000 }, (_, at) => textOf((at * 7) % 401));
    expect(hexOf(short, mixed)).toEqual(short.flatMap((id, at) => hexOf([id], [mixed[at]])));
    for (let length = 32_750; length < 32_780; length++) {
      const lines = [textOf(length), textOf(11)];
      expect(hexOf(lines)).toEqual(lines.flatMap((line) => hexOf([line])));
    }
    expect(hexOf([])).toEqual([]);
  });

  it('refuse lines that do not pair up, and a key of another size', () => {
    const [one, two] = [Buffer.from('a\n'), Buffer.from('a\nb\n')];
    expect(() => fingerprintsOf(KEY, one, two)).toThrow('not as many values');
    expect(() => fingerprintsOf(KEY, two, one)).toThrow('not as many values');
    expect(() => fingerprintsOf(KEY, one, two.subarray(0, 3))).toThrow('no line feed');
    expect(() => fingerprintsOf(KEY.subarray(1), one, one)).toThrow('32 bytes');
  });
});
