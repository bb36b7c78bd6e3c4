import { diffArrays, type StructuredPatchHunk } from 'diff';
import type { ComponentChildren, VNode } from 'preact';
import { useMemo, useState } from 'preact/hooks';
import { useSlice } from '../ui/table.tsx';
import { count } from '../ui/values.tsx';
import { highlighted, revealed } from './highlight.tsx';

const SHOWN_OF_LINE = 2000;

interface Side {
  readonly number: number;
  readonly text: string;
}

interface Row {
  left?: Side;
  right?: Side;
  readonly kind: 'same' | 'changed' | 'gap';
}

/** A number is one word, with its sign and its point. */
const wordsOf = ({ text }: Side): string[] => text.match(/[\p{L}\p{N}_.+-]+|\s+|./gsu) ?? [];

/** Puts each run of added lines beside the removed lines before it. */
function rowsOf(hunks: readonly StructuredPatchHunk[]): Row[] {
  const rows: Row[] = [];
  for (let { oldStart: left, newStart: right, lines } of hunks) {
    if (left > 1) rows.push({ kind: 'gap' });
    let unpaired = rows.length;
    for (const line of lines) {
      const text = line.slice(1);
      if (line[0] === '-') rows.push({ kind: 'changed', left: { number: left++, text } });
      else if (line[0] === '+') {
        if (unpaired === rows.length) rows.push({ kind: 'changed' });
        (rows[unpaired++] as Row).right = { number: right++, text };
      } else if (line[0] !== '\\') {
        unpaired = rows.push({
          kind: 'same',
          left: { number: left++, text },
          right: { number: right++, text },
        });
      }
    }
  }
  return rows;
}

export function SideBySide({
  hunks,
  titles,
}: {
  hunks: readonly StructuredPatchHunk[];
  titles: readonly [ComponentChildren, ComponentChildren];
}): VNode {
  const { shown, pager } = useSlice(
    useMemo(() => rowsOf(hunks), [hunks]),
    300
  );
  return (
    <>
      <div class="sides">
        <div class="titles">
          <span>{titles[0]}</span>
          <span>{titles[1]}</span>
        </div>
        {shown.map((row, index) => (
          <Pair key={index} {...row} />
        ))}
      </div>
      {pager}
    </>
  );
}

function Pair({ kind, left, right }: Row): VNode {
  const [isWhole, setWhole] = useState(false);
  if (kind === 'gap') return <p class="gap">Unchanged lines</p>;
  const isLong = [left, right].some((side) => side && side.text.length > SHOWN_OF_LINE);
  const words =
    kind === 'changed' && left && right && !isLong
      ? diffArrays(wordsOf(left), wordsOf(right), { maxEditLength: 40 })
      : undefined;
  const content = ({ text }: Side, other: 'added' | 'removed'): ComponentChildren => {
    if (words) {
      return words
        .filter((word) => !word[other])
        .map(({ added, removed, value }, index) =>
          added || removed ? (
            <mark key={index}>{revealed(value.join(''))}</mark>
          ) : (
            revealed(value.join(''))
          )
        );
    }
    if (text.length <= SHOWN_OF_LINE) return highlighted(text);
    if (isWhole) return revealed(text);
    return (
      <>
        {revealed(text.slice(0, SHOWN_OF_LINE))}{' '}
        <button type="button" onClick={() => setWhole(true)}>
          {count(text.length - SHOWN_OF_LINE)} more characters
        </button>
      </>
    );
  };
  const [Left, Right] =
    kind === 'changed' ? (['del', 'ins'] as const) : (['span', 'span'] as const);
  return (
    <div>
      <div class={`line ${left ? '' : 'blank'}`} data-line={left?.number}>
        {left && <Left>{content(left, 'added')}</Left>}
      </div>
      <div class={`line ${right ? '' : 'blank'}`} data-line={right?.number}>
        {right && <Right>{content(right, 'removed')}</Right>}
      </div>
    </div>
  );
}
