import { PLAIN_NUMBER_FORMAT } from '../../formats/csv/cells/convert.ts';
import { namesMoment, namesWholeNumber } from './names.ts';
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
/** Fewer may all have a time zone by chance. */
const MIN_TIMESTAMPS = 5;
/** Numbers, dates, UUIDs and hashes are data, and no names of fields. */
const DATA_KEY = /^(\d[\d.:TZ+-]*|[\da-f-]{16,})$/i;

/** CSV cells are typed by `properties` alone, so a table's `columns` never become a map. */
export function recordSchema(
  record: Profile,
  columns: ReadonlyMap<string, Profile> | undefined,
  options: InferOptions
): Keywords {
  const own = valueKeywords([record], options, '', false);
  if (columns === undefined) return { ...own, ...objectKeywords([record], options) };
  const members = new Map([...columns].map(([name, column]) => [name, [column]]));
  return { ...own, ...propertyKeywords(members, [record], options, columnSchema) };
}

/** That cells are numbers is a guess, so a later `00420` is rejected and does not land as 420. */
function columnSchema(profiles: readonly Profile[], options: InferOptions, name: string): Keywords {
  const schema = schemaOf(profiles, options, name);
  const types = [schema.type].flat().filter((type) => type !== 'null');
  const isNumeric = types.length === 1 && (types[0] === 'number' || types[0] === 'integer');
  return isNumeric ? { ...schema, format: PLAIN_NUMBER_FORMAT } : schema;
}

function schemaOf(profiles: readonly Profile[], options: InferOptions, name = ''): Keywords {
  return {
    ...valueKeywords(profiles, options, name, !options.strict),
    ...objectKeywords(profiles, options),
  };
}

function valueKeywords(
  profiles: readonly Profile[],
  options: InferOptions,
  name: string,
  mayBeNull: boolean
): Keywords {
  const seen = new Set(profiles.flatMap(({ types }) => [...types]));
  // Null alone says nothing of what the value is when there is one.
  if ([...seen].every((type) => type === 'null')) return {};
  if (mayBeNull) seen.add('null');
  const isWhole = !seen.has('number') && (options.strict || namesWholeNumber(name));
  if (!isWhole && seen.delete('integer')) seen.add('number');
  const types = TYPE_ORDER.filter((type) => seen.has(type));
  const format = profiles[0]?.formats.find((each) =>
    profiles.every(({ formats }) => formats.includes(each))
  );
  const isMoment = format === 'date-time' && namesMoment(name);
  const keepsFormat = options.strict || (isMoment && total(profiles, 'count') >= MIN_TIMESTAMPS);
  const items = profiles.flatMap((profile) => profile.items ?? []);
  return {
    type: types.length === 1 ? types[0] : types,
    ...(keepsFormat && seen.has('string') && format && { format }),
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
  options: InferOptions,
  memberSchema: typeof columnSchema = schemaOf
): Keywords {
  const objects = total(owners, 'objects');
  const sorted = [...members].sort(([a], [b]) => (a < b ? -1 : 1));
  const required = sorted.filter(([, values]) => total(values, 'count') === objects);
  return {
    properties: Object.fromEntries(
      sorted.map(([name, values]) => [name, memberSchema(values, options, name)])
    ),
    ...(options.strict && required.length > 0 && { required: required.map(([name]) => name) }),
    ...(options.closed && { additionalProperties: false }),
  };
}

const total = (some: readonly Profile[], of: 'count' | 'objects'): number =>
  some.reduce((sum, profile) => sum + profile[of], 0);
