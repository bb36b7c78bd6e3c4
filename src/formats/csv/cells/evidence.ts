export type DecimalMark = '.' | ',';
export type DayOrder = 'DMY' | 'MDY';

/** What cells prove about the spelling of their column. It is read only when it matters. */
export interface Evidence {
  readonly decimal?: DecimalMark | undefined;
  /** Whether the other mark was seen grouping digits. */
  readonly groups?: boolean | undefined;
  readonly order?: DayOrder | undefined;
}

export const EVIDENCE_ROWS = 1000;
export const ENOUGH_PROOFS = 50;

/** Cells that contradict each other prove nothing. */
export const sole = <T>(values: readonly T[]): T | undefined =>
  values.every((value) => value === values[0]) ? values[0] : undefined;
