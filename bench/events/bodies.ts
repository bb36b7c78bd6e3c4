import type { Random } from '../../test/canonical/support/random.ts';
import { generated } from '../support/kernel-inputs.ts';

/** So many differ before they come round again under new ids: far more than gzip looks back at. */
const POOL = 20_000;
export const ID_POINTER = '/event_id';
const BEFORE_ID = '"event_id":"';

const NAMES = ['Page Viewed', 'Product Viewed', 'Product Added', 'Search', 'Checkout Started'];
const WORDS =
  `linen shirt oak table wool scarf desk lamp running shoes café mug steel bottle rain jacket
  garden chair travel bag cotton sheets wall clock kids bike blue large slim organic`.split(/\s+/);
const PLACES = [
  ['US', 'Chicago', 'en-US', 'America/Chicago'],
  ['DE', 'München', 'de-DE', 'Europe/Berlin'],
  ['BR', 'São Paulo', 'pt-BR', 'America/Sao_Paulo'],
  ['JP', '大阪', 'ja-JP', 'Asia/Tokyo'],
] as const;
const SYSTEMS = [
  'Windows NT 10.0; Win64; x64',
  'Macintosh; Intel Mac OS X 10_15_7',
  'Linux; Android 14',
];

const hex = (random: Random, length: number): string =>
  random.several(length, () => random.pick('0123456789abcdef')).join('');
const uuid = (random: Random): string =>
  [8, 4, 4, 4, 12].map((length) => hex(random, length)).join('-');
const words = (random: Random, count: number, between = ' '): string =>
  random.several(count, () => random.pick(WORDS)).join(between);

/** As an analytics SDK sends it, with its keys in no order. */
function click(random: Random, index: number) {
  return {
    event_id: uuid(random),
    event: random.pick(NAMES),
    timestamp: new Date(1.8e12 + 7 * index + random.below(3000)).toISOString(),
    user_id: `u_${random.below(2e6)}`,
    session_id: hex(random, 16),
    properties: {
      path: `/products/${words(random, 2, '-')}`,
      price: random.below(3e4) / 100,
      currency: random.pick(['USD', 'EUR', 'BRL', 'JPY']),
      position: random.below(40),
      signed_in: random.oneIn(2),
    },
    platform: random.pick(['web', 'ios', 'android']),
  };
}

function cart(random: Random, index: number): object {
  const [country, city, locale, timezone] = random.pick(PLACES);
  const chrome = `Chrome/${120 + random.below(20)}.0.${random.below(7000)}.${random.below(200)}`;
  return {
    ...click(random, index),
    anonymous_id: uuid(random),
    context: {
      ip: random.several(4, () => random.below(256)).join('.'),
      user_agent: `Mozilla/5.0 (${random.pick(SYSTEMS)}) AppleWebKit/537.36 (KHTML, like Gecko) ${chrome} Safari/537.36`,
      locale,
      timezone,
      location: { country, city, latitude: random.below(9e5) / 1e4 },
      referrer: random.oneIn(3) ? null : `https://search.example.com/?q=${words(random, 2, '+')}`,
      screen: { width: random.pick([390, 1440, 1920]), height: random.pick([844, 900, 1080]) },
    },
    products: random.several(1 + random.below(5), () => ({
      sku: hex(random, 10),
      name: words(random, 3),
      quantity: 1 + random.below(4),
      price: random.below(3e4) / 100,
      tags: random.several(random.below(3), () => random.pick(WORDS)),
    })),
  };
}

const SHAPES = { '300 B': click, '1 KB': cart, tiny: () => ({ event_id: '00000000' }) };
export type Size = keyof typeof SHAPES;
export const SIZES: Size[] = ['300 B', '1 KB'];

export interface Bodies {
  readonly eventsEach: number;
  /** A JSON array or, for one event, an object. No id comes twice in a process. */
  next(): Buffer;
}

/** The four hexadecimal digits of each 16-bit number, as one word. */
const DIGITS = Uint32Array.from({ length: 2 ** 16 }, (_, n) =>
  Buffer.from(n.toString(16).padStart(4, '0')).readUInt32LE()
);
/** Multiplying by an odd number scatters the counts, and keeps them distinct. */
const SCATTER = 0x9e3779b1;
let count = 0;

const pools = new Map<Size, string[]>();

/** Built once. A request then costs a copy, with the first eight digits of each id overwritten. */
export function bodiesOf(size: Size, eventsEach: number): Bodies {
  const pool = pools.get(size) ?? generated(POOL, SHAPES[size]).map((one) => JSON.stringify(one));
  pools.set(size, pool);
  const templates = Array.from({ length: POOL / eventsEach }, (_, n) => {
    const events = pool.slice(n * eventsEach, (n + 1) * eventsEach).join();
    const bytes = Buffer.from(eventsEach === 1 ? events : `[${events}]`);
    const idsAt: number[] = [];
    while (idsAt.length < eventsEach) {
      idsAt.push(bytes.indexOf(BEFORE_ID, idsAt.at(-1)) + BEFORE_ID.length);
    }
    return { bytes, idsAt };
  });
  let turn = 0;
  return {
    eventsEach,
    next() {
      const { bytes, idsAt } = templates[turn++ % templates.length] as (typeof templates)[number];
      const body = Buffer.from(bytes);
      for (const at of idsAt) {
        const id = Math.imul(++count, SCATTER);
        body.writeUInt32LE(DIGITS[id >>> 16] as number, at);
        body.writeUInt32LE(DIGITS[id & 0xffff] as number, at + 4);
      }
      return body;
    },
  };
}
