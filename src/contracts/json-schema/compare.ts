import { canonicalizeLines } from '../../canonical/index.ts';
import type { SchemaText } from '../../formats/schema-text.ts';
import type { Compile } from '../contract.ts';
import type { Incompatibility, SchemaChange } from '../language.ts';
import { TOO_COSTLY } from '../validation/runtime/engine.ts';
import { dependsOnDialect } from '../validation/schema/flatten.ts';
import { findIncompatibilities, rolesIn } from './findings.ts';

/** In characters. A witness is a whole payload, so those of a large schema would drown the reasons. */
const WITNESS_ROOM = 10_000;
const UNPROVEN = 'No witness was found, but the change cannot be shown to be safe.';
const OLD_DIALECT =
  'The earlier version is in dialect 1, which ignores "nullable" and the keywords beside "$ref".';

export async function compare(change: SchemaChange, compile: Compile): Promise<Incompatibility[]> {
  const findings = namingDialect(findIncompatibilities(change), change);
  const real = await realWitnesses(
    findings.flatMap(({ witness }) => witness ?? []),
    change,
    compile
  );
  const judged = findings.map(({ witness, ...finding }) =>
    witness !== undefined && real.has(witness)
      ? { ...finding, witness }
      : { ...finding, message: `${finding.message} ${UNPROVEN}` }
  );
  let room = WITNESS_ROOM;
  return distinct(judged).map(({ witness, ...finding }) => {
    if (witness === undefined || room <= 0) return finding;
    room -= witness.length;
    return { ...finding, witness };
  });
}

/** Two versions can differ at a place where their texts agree, which would puzzle their author. */
function namingDialect(
  findings: Incompatibility[],
  { earlier, candidate }: SchemaChange
): Incompatibility[] {
  const mayPuzzle = findings.length > 0 && earlier.dialect === 1 && candidate.dialect !== 1;
  if (!mayPuzzle || !dependsOnDialect(earlier)) return findings;
  return findings.map((each) => ({ ...each, remedy: `${each.remedy} ${OLD_DIALECT}` }));
}

/** Those of the values that the validator accepts for the writer and rejects for the reader. */
async function realWitnesses(
  values: string[],
  change: SchemaChange,
  compile: Compile
): Promise<Set<string>> {
  if (values.length === 0) return new Set();
  const { records, lines } = canonicalizeLines(new TextEncoder().encode(values.join('\n')));
  const failures = async (schema: SchemaText): Promise<Map<number, string | undefined>> => {
    const failed = await (await compile(schema)).checkRecords(records);
    return new Map(failed.map(({ index, violations }) => [index, violations[0]?.keyword]));
  };
  const { writer, reader } = rolesIn(change);
  const [refusedByWriter, refusedByReader] = [await failures(writer), await failures(reader)];
  const real = [...refusedByReader].filter(
    ([index, keyword]) => keyword !== TOO_COSTLY.keyword && !refusedByWriter.has(index)
  );
  return new Set(real.flatMap(([index]) => values[(lines[index] ?? 0) - 1] ?? []));
}

/** One finding for each place, preferably one with a witness: the rest follow from the same edit. */
function distinct(findings: readonly Incompatibility[]): Incompatibility[] {
  const byPlace = new Map<string, Incompatibility>();
  const places = new Set(findings.map(({ path, rule }) => `${rule} ${path}`));
  for (const finding of findings) {
    const { path, rule, message, witness } = finding;
    const isCoveredBy = (...rules: string[]): boolean =>
      rules.some((other) => places.has(`${other} ${path}`));
    if (
      /_open_object$/.test(rule) &&
      isCoveredBy('required_property_added', 'required_property_removed')
    )
      continue;
    const key = `${rule} ${path} ${rule === 'property_renamed' || witness === undefined ? '' : message}`;
    if (byPlace.get(key)?.witness === undefined) byPlace.set(key, finding);
  }
  return [...byPlace.values()];
}
