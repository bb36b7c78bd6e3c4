// Each value follows from its number alone, so a second run sends the same data.

export const ORDERS = 'demo-shop/orders';
export const READINGS = 'demo-plant/readings';
export const SETTINGS = 'demo-plant/settings';
export const PRICES = 'demo-vendor/prices';

const PRODUCTS = [
  { sku: 'KETTLE-17', title: 'Kettle, 1.7 l', price: 34.9 },
  { sku: 'MUG-030', title: 'Enamel mug', price: 8.5 },
  { sku: 'TEA-SEN', title: 'Sencha, 100 g', price: 6.75 },
  { sku: 'FILTER-4', title: 'Paper filters', price: 2.2 },
  { sku: 'SCALE-2K', title: 'Kitchen scale', price: 21 },
];

const productOf = (n: number): (typeof PRODUCTS)[number] =>
  PRODUCTS[n % PRODUCTS.length] as (typeof PRODUCTS)[number];
const timeOf = (minutes: number): string =>
  new Date(Date.UTC(2026, 4, 4, 8, minutes)).toISOString();
const numbers = (count: number): number[] => Array.from({ length: count }, (_, n) => n);

function closedObject(properties: object, optional: object = {}): object {
  return {
    type: 'object',
    required: Object.keys(properties),
    properties: { ...properties, ...optional },
    additionalProperties: false,
  };
}

const money = { type: 'number', minimum: 0, multipleOf: 0.01 };
const orderFields = {
  id: { type: 'string' },
  customer: { type: 'string', pattern: '^C-[0-9]+$' },
  placedAt: { type: 'string', format: 'date-time' },
  status: { enum: ['placed', 'paid', 'shipped'] },
  lines: {
    type: 'array',
    minItems: 1,
    items: closedObject({
      sku: { type: 'string' },
      quantity: { type: 'integer', minimum: 1 },
      price: money,
    }),
  },
};

/** Each stream's versions, oldest first. */
export const CONTRACTS = {
  [ORDERS]: [closedObject(orderFields), closedObject(orderFields, { coupon: { type: 'string' } })],
  [PRICES]: [closedObject({ sku: { type: 'string' }, title: { type: 'string' }, price: money })],
};

export interface Example {
  readonly stream: string;
  readonly id: string;
  readonly body: string;
  readonly type?: string;
  readonly contractVersion?: number;
}

function order(n: number, changes: object = {}): Example {
  const id = `order-${1001 + n}`;
  const lines = numbers(1 + (n % 3)).map((line) => {
    const { sku, price } = productOf(n + line);
    return { sku, quantity: 1 + ((n + line) % 4), price };
  });
  const status = ['placed', 'paid', 'shipped'][n % 3];
  const value = { id, status, customer: `C-${200 + (n % 7)}`, placedAt: timeOf(7 * n), lines };
  return { stream: ORDERS, id, body: JSON.stringify({ ...value, ...changes }) };
}

function readings(n: number): Example {
  const lines = numbers(6).map((step) =>
    JSON.stringify({
      sensor: `boiler-${1 + (n % 3)}`,
      at: timeOf(30 * n + 5 * step),
      celsius: (700 + ((n * 37 + step * 11) % 90)) / 10,
    })
  );
  const type = 'application/x-ndjson';
  return { stream: READINGS, id: `readings-${101 + n}`, body: lines.join('\n'), type };
}

function settings(n: number): Example {
  const body = `site: plant-a\nlimits: {high: ${80 + n}.0, low: 60}\nsensors:\n${numbers(n + 2)
    .map((sensor) => `- boiler-${sensor + 1}\n`)
    .join('')}`;
  return { stream: SETTINGS, id: `revision-${n + 1}`, body, type: 'application/yaml' };
}

function respelled(example: Example): Example {
  const reversed = Object.entries(JSON.parse(example.body)).reverse();
  return { ...example, body: JSON.stringify(Object.fromEntries(reversed), null, 4) };
}

export const FIRST_SENT: readonly Example[] = [
  ...numbers(24).map((n) => order(n, n % 5 === 4 ? { coupon: 'SPRING' } : {})),
  ...numbers(10).map(readings),
  ...numbers(3).map(settings),
];

export const SENT_AGAIN: readonly Example[] = [
  ...numbers(4).map((n) => respelled(order(n))),
  ...numbers(2).map(readings),
];

export const REFUSED: readonly Example[] = [
  order(30, { status: 'lost' }),
  order(31, { placedAt: '2026-05-04T11:37:00' }),
  // Version 2 allows it, so a replay lands this one.
  { ...order(32, { coupon: 'SPRING' }), contractVersion: 1 },
  order(0, { status: 'shipped' }),
  { stream: READINGS, id: 'cut-short', body: '{\n  "sensor": "boiler-2",\n  "celsius": 71.,\n}' },
];

export const PRICE_FILE = 'prices-2026-05-04.csv';

export function priceList(faults: Readonly<Record<number, string>>): string {
  const rows = numbers(200).map((n) => {
    const { sku, title, price } = productOf(n);
    return `${sku}-${n},"${title}",${faults[n] ?? (price + n / 20).toFixed(2)}\n`;
  });
  return `sku,title,price\n${rows.join('')}`;
}

export const BAD_PRICES = { 17: 'on request', 58: '-4.00', 140: '3.999' };
