import { LINE_FEED } from '../../canonical/ascii.ts';
import { linesOf } from '../../canonical/bytes.ts';
import { pointerTo } from '../../canonical/pointer.ts';
import { textOf, valueAt } from '../../canonical/walk.ts';
import { dateEvidence } from '../../formats/csv/cells/date.ts';
import {
  ENOUGH_PROOFS,
  EVIDENCE_ROWS,
  type Evidence,
  sole,
} from '../../formats/csv/cells/evidence.ts';
import { numberEvidence } from '../../formats/csv/cells/number.ts';
import type { Notation } from '../../formats/csv/settings.ts';

// No more than the CSV reader looks at, so what is proved here is proved there.
const EVIDENCE_BYTES = 2 ** 19;

/** Says that records were the rows of a CSV file, whose text a contract would have typed. */
export interface Table {
  readonly notation: Notation;
  /** Members to which the stream's mapping gives a type, whatever the contract says. */
  readonly fixed: ReadonlySet<string>;
}

/** What the first rows prove of a column's spelling. It is worked out when a cell needs it. */
export function evidenceIn(records: Uint8Array, column: string): Evidence {
  let found: Evidence | undefined;
  const evidence = (): Evidence => {
    found ??= provedBy(firstCells(records, column));
    return found;
  };
  return {
    get decimal(): Evidence['decimal'] {
      return evidence().decimal;
    },
    get groups(): Evidence['groups'] {
      return evidence().groups;
    },
    get order(): Evidence['order'] {
      return evidence().order;
    },
  };
}

function firstCells(records: Uint8Array, column: string): string[] {
  const head = records.subarray(0, records.lastIndexOf(LINE_FEED, EVIDENCE_BYTES) + 1);
  return linesOf(head, EVIDENCE_ROWS).flatMap((row) => {
    const value = valueAt(row, pointerTo(column));
    return value ? textOf(value).trim() : [];
  });
}

function provedBy(cells: readonly string[]): Evidence {
  const marks = cells.flatMap((cell) => numberEvidence(cell) ?? []).slice(0, ENOUGH_PROOFS);
  const orders = cells.flatMap((cell) => dateEvidence(cell) ?? []).slice(0, ENOUGH_PROOFS);
  const decimal = sole(marks.map((mark) => mark.decimal));
  return { decimal, groups: decimal && marks.some((mark) => mark.groups), order: sole(orders) };
}
