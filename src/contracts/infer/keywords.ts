import type { Profile } from './profile.ts';

export type Keywords = Record<string, unknown>;

export interface InferOptions {
  /** Forbids properties that were not seen. */
  readonly closed?: boolean | undefined;
  /** Makes a rule of what merely held in the sample: presence, no null, whole numbers, formats. */
  readonly strict?: boolean | undefined;
}

type Members = ReadonlyMap<string, readonly Profile[]>;

const TYPE_ORDER = ['object', 'array', 'string', 'number', 'integer', 'boolean', 'null'];
const MAX_PROPERTIES = 1000;
/** Numbers, dates, UUIDs and hashes are data, and no names of fields. */
const DATA_KEY = /^(\d[\d.:TZ+-]*|[\da-f-]{16,})$/i;

/** CSV cells are typed by `properties` alone, so a table's `columns` never become a map. */
export function recordSchema(
  record: Profile,
  columns: ReadonlyMap<string, Profile> | undefined,
  options: InferOptions
): Keywords {
  const members = columns && new Map([...columns].map(([name, column]) => [name, [column]]));
  return {
    ...valueKeywords([record], options, false),
    ...(members ? propertyKeywords(members, [record], options) : objectKeywords([record], options)),
  };
}

function schemaOf(profiles: readonly Profile[], options: InferOptions): Keywords {
  return {
    ...valueKeywords(profiles, options, !options.strict),
    ...objectKeywords(profiles, options),
  };
}

function valueKeywords(
  profiles: readonly Profile[],
  options: InferOptions,
  mayBeNull: boolean
): Keywords {
  const seen = new Set(profiles.flatMap(({ types }) => [...types]));
  // Null alone says nothing of what the value is when there is one.
  if ([...seen].every((type) => type === 'null')) return {};
  if (mayBeNull) seen.add('null');
  if ((seen.has('number') || !options.strict) && seen.delete('integer')) seen.add('number');
  const types = TYPE_ORDER.filter((type) => seen.has(type));
  const format = profiles[0]?.formats.find((name) =>
    profiles.every(({ formats }) => formats.includes(name))
  );
  const items = profiles.flatMap((profile) => profile.items ?? []);
  return {
    type: types.length === 1 ? types[0] : types,
    ...(options.strict && seen.has('string') && format && { format }),
    ...(items.length > 0 && { items: schemaOf(items, options) }),
  };
}

function objectKeywords(profiles: readonly Profile[], options: InferOptions): Keywords {
  const members = new Map<string, Profile[]>();
  for (const [name, profile] of profiles.flatMap(({ properties }) => [...properties])) {
    if (!members.get(name)?.push(profile)) members.set(name, [profile]);
  }
  if (members.size === 0) return {};
  if (members.size > MAX_PROPERTIES || [...members.keys()].every((name) => DATA_KEY.test(name))) {
    return { additionalProperties: schemaOf([...members.values()].flat(), options) };
  }
  return propertyKeywords(members, profiles, options);
}

function propertyKeywords(
  members: Members,
  owners: readonly Profile[],
  options: InferOptions
): Keywords {
  const total = (some: readonly Profile[], of: 'count' | 'objects'): number =>
    some.reduce((sum, profile) => sum + profile[of], 0);
  const objects = total(owners, 'objects');
  const sorted = [...members].sort(([a], [b]) => (a < b ? -1 : 1));
  const required = sorted.filter(([, values]) => total(values, 'count') === objects);
  return {
    properties: Object.fromEntries(
      sorted.map(([name, values]) => [name, schemaOf(values, options)])
    ),
    ...(options.strict && required.length > 0 && { required: required.map(([name]) => name) }),
    ...(options.closed && { additionalProperties: false }),
  };
}
