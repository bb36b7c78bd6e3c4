import { LakegateError } from '../../base/errors/error.ts';
import type { BlobInfo } from '../../lake/lake.ts';
import { checkPath, DROP } from '../../lake/paths.ts';
import { streamOf } from '../../lake/stream.ts';
import { visitEach } from '../../operations/jobs/visit.ts';
import { batchIdOf, hasSettled, startCopy } from './copy.ts';
import { keepIfReused, removeEmptyDirectories, type WithDirectories } from './empty-directories.ts';
import { nextPage } from './sweep.ts';

/** What WinSCP, rsync, rclone, browsers, Office, Hadoop and Spark call a file that is not ready. */
const TEMPORARY =
  /\/(\.|~\$|_temporary\/)|\.(filepart|tmp|temp|part|partial|crdownload|_copying_)$/i;

/** The others stay, as Spark's empty `_SUCCESS` does, so they must not use up a sweep. */
const isReady = ({ path, size }: BlobInfo): boolean => size > 0 && !TEMPORARY.test(path);

/** Takes each file in a drop folder that has stopped changing. */
export async function sweepDrops(runtime: WithDirectories, time: Date): Promise<void> {
  const { files, isSparse } = await nextPage(runtime.lake, 'drops', DROP, isReady);
  await visitEach('uploads', files, async (blob) => {
    const [source = '', type = '', ...rest] = checkPath(blob.path).slice(DROP.length).split('/');
    if (rest.length === 0) {
      throw new LakegateError('invalid_stream', `Drop files into ${DROP}{source}/{type}/.`);
    }
    const stream = streamOf(source, type);
    if (!hasSettled(runtime, { stream }, blob, time)) return;
    const name = rest.join('/').normalize('NFC');
    await startCopy(runtime, { id: batchIdOf(blob), stream, name, sender: 'drop folder' }, blob);
    await keepIfReused(runtime.lake, blob);
  });
  if (isSparse) await removeEmptyDirectories(runtime.lake, time);
}
