import { canonicalizeRecord } from '../../../canonical/index.ts';
import { type CsvField, fieldConverter } from '../cells/field.ts';
import { areSame } from '../plan/columns.ts';
import type { CsvPlan } from '../plan/plan.ts';
import type { Notation } from '../settings.ts';
import { descriptorOf, type Field } from './descriptor.ts';
import { RepeatedHeader } from './repeated-header.ts';

/** What writing records needs, made once for all files that have the same layout. */
export interface Template {
  /** In canonical order. */
  readonly fields: readonly Field[];
  readonly header: RepeatedHeader;
  readonly descriptor: Uint8Array | undefined;
}

type Layout = Pick<CsvPlan, 'notation' | 'dialect' | 'width' | 'header'>;

const templates = new WeakMap<object, { layout: Layout; template: Template }>();

export function templateOf(plan: CsvPlan): Template {
  const { notation, dialect, width, columns } = plan;
  const known = templates.get(plan.fields ?? columns);
  if (known && isSameLayout(known.layout, plan)) return known.template;
  const fields = (plan.fields ?? columns.map((column, index): CsvField => ({ ...column, index })))
    .map((field) => fieldOf(field, notation, dialect.isSheet))
    .sort((a, b) => (a.name < b.name ? -1 : 1));
  // Copied, because a slice of a text keeps all of that text alive.
  const cells = structuredClone([...plan.header]);
  const header = new RepeatedHeader(cells);
  const template = { fields, header, descriptor: descriptorOf(plan, fields, header) };
  templates.set(plan.fields ?? columns, {
    layout: { notation, dialect, width, header: cells },
    template,
  });
  return template;
}

/** Settings may give a name or a default that has no canonical form. The kernel refuses those. */
function fieldOf(given: CsvField, notation: Notation, isSheet?: boolean): Field {
  const canonical = (json: string): string => new TextDecoder().decode(canonicalizeRecord(json));
  const field = { ...given, fallback: given.fallback && canonical(given.fallback) };
  return {
    ...field,
    key: `,${canonical(JSON.stringify(field.name))}:`,
    convert:
      field.index === undefined ? () => field.fallback : fieldConverter(field, notation, isSheet),
  };
}

function isSameLayout(a: Layout, b: Layout): boolean {
  return (
    a.width === b.width &&
    areSame(a.header, b.header) &&
    isAlike(a.notation, b.notation) &&
    isAlike(a.dialect, b.dialect)
  );
}

function isAlike<Settings extends object>(a: Settings, b: Settings): boolean {
  for (const key in a) if (a[key] !== b[key]) return false;
  for (const key in b) if (a[key] !== b[key]) return false;
  return true;
}
