import { spoolStatus } from '../../sources/webhooks/spool/listing.ts';
import { type Check, failed, lacking, passed } from './report.ts';

/** The schedule drains the spool each minute, so an entry this old is stuck. */
const STUCK_SECONDS = 15 * 60;

export async function spoolCheck(bucket: R2Bucket, now: Date): Promise<Check> {
  const status = await spoolStatus(bucket, now).catch(() => undefined);
  if (status === undefined) {
    const fix = 'Check that the bucket which wrangler.toml binds as SPOOL exists.';
    return failed('spool', 'The bucket cannot be listed.', fix);
  }
  const { depth, oldestAgeSeconds, isComplete } = status;
  if (oldestAgeSeconds === undefined) return { ...passed('spool', 'Empty.'), depth };
  const detail = `Webhooks that wait for the lake: ${isComplete ? '' : 'over '}${depth}. The oldest came ${oldestAgeSeconds} s ago.`;
  const fix = 'They land by themselves once the lake answers. If it does, check the cron trigger.';
  const isStuck = oldestAgeSeconds >= STUCK_SECONDS;
  return { ...lacking('spool', isStuck, detail, fix), depth, oldestAgeSeconds };
}
