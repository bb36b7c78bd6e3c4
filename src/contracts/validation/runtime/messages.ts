import type { Violation } from '../../contract.ts';
import type { Fault, Faults } from './program.ts';

const MAX_LISTED_VALUES = 20;
const MAX_TEXT_LENGTH = 1000;

/** Made from the schema alone, so that it can be logged. */
export function messageOf({ keyword, params }: Fault): string {
  if (params.message !== undefined) return params.message;
  if (params.allowed) return oneOfThese(params.allowed);
  switch (keyword) {
    case 'type':
      return `must be ${[params.type].flat().join(' or ')}`;
    case 'required':
      return `must have the property "${params.missingProperty}"`;
    case 'dependentRequired':
      return `must have the property "${params.missingProperty}", since it has "${params.property}"`;
    case 'pattern':
      return `must match the pattern ${params.pattern}`;
    default:
      return `must have at ${keyword === 'minItems' ? 'least' : 'most'} ${params.limit} item(s)`;
  }
}

export function violationsOf(faults: Faults, limit: number): Violation[] {
  const distinct = new Map<string, Violation>();
  for (const fault of faults.slice(0, limit)) {
    const pointer = shorten(fault.instancePath);
    const message = shorten(messageOf(fault));
    distinct.set(`${pointer} ${message}`, { pointer, keyword: fault.keyword, message });
  }
  return [...distinct.values()];
}

function oneOfThese(allowed: readonly string[]): string {
  if (allowed.length === 0) return 'is not allowed: the list of allowed values is empty';
  if (allowed.length === 1) return `must be ${allowed[0]}`;
  const unlisted = allowed.length - MAX_LISTED_VALUES;
  const listed = allowed.slice(0, MAX_LISTED_VALUES).join(', ');
  return `must be one of ${listed}${unlisted > 0 ? ` or ${unlisted} more` : ''}`;
}

/** Joined anew, since a slice would keep the whole of a long text in memory. */
export function shorten(text: string): string {
  return text.length > MAX_TEXT_LENGTH ? [...text.slice(0, MAX_TEXT_LENGTH), '…'].join('') : text;
}
