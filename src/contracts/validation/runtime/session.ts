import { Effort } from './effort.ts';
import { ExactNumbers } from './exact-numbers.ts';
import { type KeywordName, keywords } from './keywords/index.ts';
import { shorten } from './messages.ts';
import { Matcher } from './patterns/matcher.ts';
import type {
  AjvFunction,
  Check,
  CheckContext,
  Fault,
  Faults,
  Program,
  Unit,
  UnitCode,
} from './program.ts';
import { decoded, namesOf } from './windowed.ts';

/** Only a result that took this many steps is remembered, which keeps the memory for them small. */
const WORTH_REMEMBERING = 2000;

/** One program and the state of the check in progress. Ajv's generated code calls into it. */
export class Session implements CheckContext {
  readonly program: Program;
  readonly numbers: ExactNumbers;
  readonly effort = new Effort();
  limit = 1;
  readonly #checks: Check[] = [];
  readonly #matchers: Map<string, Matcher>;
  #results: Results[] = [];
  /** Steps that a remembered result already stands for. */
  #remembered = 0;

  constructor(program: Program) {
    this.program = program;
    this.numbers = new ExactNumbers(program.numbers);
    this.#matchers = new Map(
      program.patterns.map(([source, pattern]) => [source, new Matcher(pattern, this.effort)])
    );
  }

  run(value: unknown, limit: number): Faults | undefined {
    this.limit = limit;
    this.#remembered = 0;
    try {
      return this.unit(0)(value);
    } finally {
      if (this.#results.length > 0) this.#results = [];
    }
  }

  unit(index: number): Check {
    this.#checks[index] ??= this.#checkOf(index);
    return this.#checks[index];
  }

  readonly pattern = (source: string): Pick<Matcher, 'test'> => {
    const matcher = this.#matchers.get(source) as Matcher;
    return { test: (text) => matcher.test(decoded(text)) };
  };

  /** Lets go of long strings that have been checked. */
  forgetScalars(): void {
    for (const results of Object.values(this.#results)) results.forgetScalar();
  }

  readonly namesOf = namesOf;

  keyword(name: KeywordName, argument: string, calls: readonly number[]): Check {
    const units = (call: number): number => calls[call] as number;
    return keywords[name](JSON.parse(argument) as never, this, units);
  }

  add(sofar: Fault[] | null, found: Faults, path: string): Fault[] {
    const faults = sofar ?? [];
    for (const fault of found) {
      const { keyword, params, instancePath } = fault;
      faults.push(path === '' ? fault : { instancePath: path + instancePath, keyword, params });
      if (faults.length >= this.limit) break;
    }
    return faults;
  }

  /** Remembering costly results is what keeps nested branches from taking exponential time. */
  #checkOf(index: number): Check {
    const { code, calls, weight } = this.program.units[index] as Unit;
    const { effort } = this;
    let validate: AjvFunction | undefined;
    return (value) => {
      const known = this.#results[index]?.get(value);
      if (known !== undefined) {
        effort.spend(1);
        return known ?? undefined;
      }
      validate ??= (this.program.code[code] as UnitCode)(this, calls);
      const before = effort.left + this.#remembered;
      effort.spend(weight);
      const faults = validate(value) ? undefined : takeFaults(validate);
      const steps = before - effort.left - this.#remembered;
      if (steps > WORTH_REMEMBERING) {
        this.#remembered += steps;
        this.#results[index] ??= new Results();
        this.#results[index].set(value, faults ?? null);
      }
      return faults;
    };
  }
}

/** Many faults can lie under one long name, and each would come to hold a copy of it. */
function takeFaults(validate: AjvFunction): Faults {
  const faults = validate.errors as { instancePath: string }[] & Faults;
  for (const fault of faults) fault.instancePath = shorten(fault.instancePath);
  return faults;
}

/** Keeps no part of a large document alive: containers are held weakly, and one scalar at most. */
class Results {
  readonly #containers = new WeakMap<object, Faults | null>();
  #scalar: readonly [value: unknown, faults: Faults | null] | undefined;

  get(value: unknown): Faults | null | undefined {
    if (typeof value === 'object' && value !== null) return this.#containers.get(value);
    return this.#scalar && this.#scalar[0] === value ? this.#scalar[1] : undefined;
  }

  set(value: unknown, faults: Faults | null): void {
    if (typeof value === 'object' && value !== null) this.#containers.set(value, faults);
    else this.#scalar = [value, faults];
  }

  forgetScalar(): void {
    this.#scalar = undefined;
  }
}
