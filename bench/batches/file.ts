import { createReadStream, createWriteStream } from 'node:fs';
import { pipeline } from 'node:stream/promises';
import { createGzip } from 'node:zlib';

export const CONTRACT = {
  type: 'object',
  required: ['order_id', 'sku', 'quantity', 'unit_price', 'ordered_on'],
  additionalProperties: false,
  properties: {
    order_id: { type: 'integer', minimum: 1 },
    sku: { type: 'string', pattern: '^[A-Z]{2}-[0-9]{5}$' },
    customer: { type: 'string', minLength: 1, maxLength: 80 },
    city: { type: 'string' },
    quantity: { type: 'integer', minimum: 1 },
    unit_price: { type: 'number', minimum: 0 },
    ordered_on: { type: 'string', format: 'date' },
    status: { enum: ['open', 'shipped', 'returned'] },
    gift: { type: 'boolean' },
  },
};

const FIRST_NAMES = ['Amara', 'Bjorn', 'Chloe', 'Dmitri', 'Elena', 'Farid', 'Grace', 'Hiroshi'];
const LAST_NAMES = ['Okafor', 'Lindqvist', 'Martin', 'Petrov', 'Rossi', 'Haddad', 'Tanaka'];
const CITIES = ['Lisbon', 'Hamburg', 'Zürich', 'Leeds', 'Lyon', 'Utrecht', '"Aosta; IT"', 'Graz'];

/** A vendor's nightly file, of about 80 bytes a row, with a dozen rows that break the contract. */
export function* csvOf(rows: number): Generator<string> {
  let state = 7;
  const below = (limit: number): number => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return Math.floor((state / 2 ** 32) * limit);
  };
  const pick = (list: readonly string[]): string => list[below(list.length)] as string;
  const digits = (value: number, count: number): string => String(value).padStart(count, '0');
  let text = `${Object.keys(CONTRACT.properties).join(';')}\n`;
  for (let row = 1; row <= rows; row++) {
    const cells = [
      100_000_000 + row,
      `${pick(['AB', 'KX', 'ZT'])}-${digits(below(100_000), 5)}`,
      `${pick(FIRST_NAMES)} ${pick(LAST_NAMES)} ${below(10_000)}`,
      pick(CITIES),
      row % Math.floor(rows / 12) === 0 ? 0 : 1 + below(40),
      (below(100_000) / 100).toFixed(2),
      `2026-${digits(1 + below(12), 2)}-${digits(1 + below(28), 2)}`,
      pick(CONTRACT.properties.status.enum),
      below(10) === 0,
    ];
    text += `${cells.join(';')}\n`;
    if (row % 1000 > 0 && row < rows) continue;
    yield text;
    text = '';
  }
}

/** Writes `path`, and `path.gz` beside it. */
export async function writeFiles(path: string, rows: number): Promise<void> {
  await pipeline(csvOf(rows), createWriteStream(path));
  await pipeline(createReadStream(path), createGzip({ level: 4 }), createWriteStream(`${path}.gz`));
}
