import type { VNode } from 'preact';
import { useLayoutEffect, useMemo, useRef, useState } from 'preact/hooks';
import { NumberedPager } from '../ui/table.tsx';
import { Finder } from './finder.tsx';
import { highlighted, revealed } from './highlight.tsx';
import { type Mark, pageAt, paginate, type TextPage } from './pages.ts';

interface Props {
  readonly text: string;
  readonly label: string;
  readonly marks?: readonly Mark[];
  /** The mark to bring into view. By default, the first. */
  readonly focus?: Mark;
}

const LONG_LINE = 400;
const NO_MARKS: readonly Mark[] = [];

/** Shows text of any size as it is, a page at a time. */
export function TextViewer({ text, label, marks = NO_MARKS, focus = marks[0] }: Props): VNode {
  const pages = useMemo(() => paginate(text), [text]);
  const opening = useMemo(
    () => ({ page: pageAt(pages, focus?.offset ?? 0), target: focus }),
    [pages, focus]
  );
  const [moved, setMoved] = useState<{ from: object; page: number; target?: Mark }>();
  const { page, target } = moved?.from === opening ? moved : opening;
  const box = useRef<HTMLElement>(null);
  useLayoutEffect(() => {
    const frame = box.current as HTMLElement;
    const top = frame.querySelector<HTMLElement>('.target')?.offsetTop ?? 0;
    frame.scrollTop = top - frame.clientHeight / 3;
  }, [pages, page, target]);

  const { start, line } = pages[page] as TextPage;
  const end = pages[page + 1]?.start ?? text.length;
  const all = target && !target.note ? [...marks, target] : marks;
  const lines = Array.from(
    text.slice(start, end).matchAll(/([^\r\n]*)(?:\r\n?|\n)|([^\r\n]+)|^$/g)
  );
  const show = (mark: Mark): void =>
    setMoved({ from: opening, page: pageAt(pages, mark.offset), target: mark });
  return (
    <div class="viewer">
      {pages.length > 1 && (
        <Finder text={text} from={target ? target.offset + 1 : start} onFound={show} />
      )}
      <section
        ref={box}
        class="code"
        aria-label={label}
        // biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard must be able to scroll it
        tabIndex={0}
        style={{ '--digits': String(line + lines.length).length }}
      >
        {lines.map((match, index) => {
          const from = start + match.index;
          const to = from + match[0].length;
          const own = all.filter(
            ({ offset }) => offset >= from && (offset < to || to === text.length)
          );
          return (
            <Line
              key={index}
              number={line + index}
              text={match[1] ?? match[0]}
              start={from}
              isContinued={index === 0 && /[^\r\n]/.test(text.charAt(start - 1))}
              marks={own}
              target={target}
            />
          );
        })}
      </section>
      <NumberedPager
        page={page}
        last={pages.length - 1}
        onTurn={(to) => setMoved({ from: opening, page: to })}
      />
    </div>
  );
}

interface LineProps {
  readonly number: number;
  readonly text: string;
  readonly start: number;
  readonly isContinued: boolean;
  readonly marks: readonly Mark[];
  readonly target: Mark | undefined;
}

function Line({ number, text, start, isContinued, marks, target }: LineProps): VNode {
  const isLong = text.length > LONG_LINE;
  // A page may begin inside a string, where the colours would be wrong.
  const paint = isContinued ? revealed : highlighted;
  const parts = [];
  let done = 0;
  for (const mark of marks.toSorted((a, b) => a.offset - b.offset)) {
    const from = Math.max(done, mark.offset - start);
    const to = Math.max(from, mark.offset - start + mark.length);
    parts.push(
      paint(text.slice(done, from)),
      <mark class={mark === target ? 'target' : undefined}>{revealed(text.slice(from, to))}</mark>
    );
    // The end of a minified payload's line may be screens away.
    if (isLong && mark.note) parts.push(<span class="note">{mark.note}</span>);
    done = to;
  }
  const notes = marks.filter(({ note }) => note);
  return (
    <>
      <div class={notes.length > 0 && !isLong ? 'line faulty' : 'line'} data-line={number}>
        <span>
          {parts}
          {paint(text.slice(done))}
          {text === '' && <br />}
        </span>
      </div>
      {!isLong &&
        notes.map(({ note }, index) => (
          <p key={index} class="note">
            {note}
          </p>
        ))}
    </>
  );
}
