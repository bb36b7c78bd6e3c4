import { outline, propertiesIn } from '../model/outline.ts';
import type { Term } from '../model/term.ts';
import type { Breach } from './breaches.ts';

/** The two names of a property that was probably renamed. */
export interface Rename {
  readonly written: string;
  readonly read: string;
}

const bare = (name: string): string => name.toLowerCase().replace(/[^\p{L}\d]/gu, '');
const idsOf = (terms: Term[] = []): string => terms.map(({ id }) => id).join();

/** Pairs a name that only one version has with a name that only the other has. */
export function renameIn({ name, written, location }: Breach): Rename | undefined {
  const [writer, reader] = [propertiesIn(written), propertiesIn(outline([location.reader]))];
  const onlyWritten = [...writer.keys()].filter((each) => !reader.has(each));
  const onlyRead = [...reader.keys()].filter((each) => !writer.has(each));
  if (onlyWritten.length * onlyRead.length > 10_000) return undefined;
  const pairs = onlyWritten.flatMap((written) => onlyRead.map((read) => ({ written, read })));
  // From the strongest sign to the weakest. A sign counts only where it leaves no choice.
  const signs: ((pair: Rename) => boolean)[] = [
    ({ written, read }) => bare(written) === bare(read),
    ({ written, read }) => bare(written).includes(bare(read)) || bare(read).includes(bare(written)),
    ({ written, read }) => idsOf(writer.get(written)) === idsOf(reader.get(read)),
    () => true,
  ];
  let open = pairs;
  for (const sign of signs) {
    const likely = open.filter(sign);
    const overlap = (a: Rename, b: Rename): boolean => a.written === b.written || a.read === b.read;
    if (likely.length > 200) continue;
    const sure = likely.filter((pair) =>
      likely.every((other) => other === pair || !overlap(pair, other))
    );
    const own = sure.find(({ written, read }) => written === name || read === name);
    if (own) return own;
    open = open.filter((pair) => !sure.some((other) => overlap(pair, other)));
  }
  return undefined;
}
