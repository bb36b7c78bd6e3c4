// The people that `lakegate erase` is asked to remove.

import { readFile } from 'node:fs/promises';
import { text } from 'node:stream/consumers';
import { pointerOfField } from '../../pipeline/key.ts';

type Subject = Record<string, unknown>;

/** An error names the place and not the text, which may end up in a log. */
function subjectOf(condition: string, place: string): Subject {
  if (condition.startsWith('{')) {
    try {
      return JSON.parse(condition);
    } catch {
      throw new Error(`${place} is not valid JSON.`);
    }
  }
  const at = condition.indexOf('=');
  const [field, value] = [condition.slice(0, at).trim(), condition.slice(at + 1).trim()];
  if (at > 0 && value !== '') return { [pointerOfField(field)]: value };
  throw new Error(`${place} must be FIELD=VALUE, as in /customer/email=ada@example.com.`);
}

export async function subjectsIn(conditions: readonly string[], file?: string): Promise<Subject[]> {
  const given = conditions.map((each, index) => subjectOf(each.trim(), `--where ${index + 1}`));
  if (file === undefined) return given;
  const lines = await (file === '-' ? text(process.stdin) : readFile(file, 'utf8'));
  const listed = lines
    .split('\n')
    .flatMap((line, index) =>
      /^\s*(#|$)/.test(line) ? [] : [subjectOf(line.trim(), `Line ${index + 1} of ${file}`)]
    );
  if (listed.length === 0) throw new Error(`${file} names nobody.`);
  return [...given, ...listed];
}
