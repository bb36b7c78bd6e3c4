import { DAY_MS } from '../../../base/units.ts';
import type { TableRule } from '../../../operations/config/settings/retention.ts';

/** In days since 1970. A date goes once all of it is old enough. */
export const firstDateKept = ({ afterDays }: TableRule, now: Date): number =>
  Math.floor(+now / DAY_MS - afterDays);

/** When that next moves on, in milliseconds. */
export const nextDateDue = (rule: TableRule, now: Date): number =>
  Math.ceil((firstDateKept(rule, now) + 1 + rule.afterDays) * DAY_MS);

export const dateText = (days: number): string =>
  new Date(days * DAY_MS).toISOString().slice(0, 10);
