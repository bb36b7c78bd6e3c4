import type { Effort } from './effort.ts';
import type { ExactNumbers } from './exact-numbers.ts';
import type { Pattern } from './patterns/syntax.ts';

/** A failure as Ajv reports it. Its path starts at the value that the check was given. */
export interface Fault {
  readonly instancePath: string;
  readonly keyword: string;
  readonly params: {
    readonly message?: string;
    readonly type?: string | readonly string[];
    /** The JSON text of each value that `enum` or `const` allows. */
    readonly allowed?: readonly string[];
    readonly limit?: number;
    readonly pattern?: string;
    readonly property?: string;
    readonly missingProperty?: string;
  };
}

export type Faults = readonly Fault[];

/** Gives nothing for a valid value. */
export type Check = (value: unknown) => Faults | undefined;

/** What a keyword may use of the check in progress. */
export interface CheckContext {
  readonly program: Tables;
  readonly numbers: ExactNumbers;
  readonly effort: Effort;
  /** A unit stops once it has found this many faults. */
  readonly limit: number;
  unit(index: number): Check;
  pattern(source: string): { test(text: string): boolean };
  /** Adds what a check found at `path` to the faults so far. */
  add(sofar: Fault[] | null, found: Faults, path: string): Fault[];
}

export interface AjvFunction {
  (value: unknown): boolean;
  errors?: Faults;
}

/** Ajv's code for one unit. `calls` numbers the units that it uses, so equal units share code. */
export type UnitCode = (session: CheckContext, calls: readonly number[]) => AjvFunction;

/** A schema that is checked by a function of its own: the target of a `$ref`, or a branch. */
export interface Unit {
  /** Its index in the program's `code`. */
  readonly code: number;
  readonly calls: readonly number[];
  /** The steps that one call is charged. */
  readonly weight: number;
  readonly cover?: Cover;
}

/** Which members a unit evaluates, for `unevaluatedProperties` and `unevaluatedItems`. */
export interface Cover {
  readonly names: readonly string[];
  readonly patterns: readonly string[];
  readonly prefix: number;
  readonly contains?: number;
  /** Those it has of `items`, `additionalProperties` and the two `unevaluated` keywords. */
  readonly rest: readonly string[];
  /** Units that apply to the same value: always, if they pass, by condition, by property. */
  readonly always: readonly number[];
  readonly branches: readonly number[];
  readonly condition?: readonly [test: number, passed: number, failed: number];
  readonly dependents: readonly (readonly [property: string, unit: number])[];
}

/** The part of a compiled schema that is plain data. The first unit is the schema itself. */
export interface Tables {
  readonly units: readonly Unit[];
  readonly patterns: readonly (readonly [source: string, pattern: Pattern])[];
  /** The schema's numbers that no double holds. */
  readonly numbers: readonly string[];
}

export interface Program extends Tables {
  readonly code: readonly UnitCode[];
}

export function fault(keyword: string, message: string, instancePath = ''): Fault {
  return { instancePath, keyword, params: { message } };
}

/** Makes the check for one use of a keyword. `unitOf` finds the unit that an argument numbers. */
export type Keyword<Argument> = (
  argument: Argument,
  session: CheckContext,
  unitOf: (call: number) => number
) => Check;

export function isObject(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}
