import { ChevronLeft, ChevronRight } from 'lucide-preact';
import type { ComponentChildren, VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { Pages } from '../api/pages.ts';
import { Loaded } from './states.tsx';
import { count } from './values.tsx';

export interface Column<Row> {
  readonly title: string;
  /** `fill` takes the spare width, and is cut short when there is too little. */
  readonly kind?: 'number' | 'fill' | 'prose' | 'control';
  cell(row: Row): ComponentChildren;
}

interface TableProps<Row> {
  readonly columns: readonly Column<Row>[];
  readonly empty: ComponentChildren;
}

export function Table<Row>({
  rows,
  columns,
  empty,
}: TableProps<Row> & { rows: readonly Row[] }): VNode {
  const { shown, pager } = useSlice(rows, 100);
  if (rows.length === 0) return <>{empty}</>;
  return (
    <>
      <div class="scroll">
        <table>
          <thead>
            <tr>
              {columns.map(({ title, kind }) => (
                <th key={title} scope="col" class={kind}>
                  <span>{title}</span>
                </th>
              ))}
            </tr>
          </thead>
          <tbody>
            {shown.map((row, index) => (
              <tr key={index}>
                {columns.map(({ title, kind, cell }) => (
                  <td key={title} class={kind}>
                    {cell(row)}
                  </td>
                ))}
              </tr>
            ))}
          </tbody>
        </table>
      </div>
      {pager}
    </>
  );
}

export function PagedTable<Row>({
  pages,
  ...table
}: TableProps<Row> & { pages: Pages<Row> }): VNode {
  return (
    <>
      <Loaded from={pages}>{({ items }) => <Table rows={items} {...table} />}</Loaded>
      <Pager
        label={`Page ${count(pages.number)}`}
        previous={pages.previous}
        next={pages.next}
        stays={!pages.value}
      />
    </>
  );
}

/** Shows a long list a page at a time. */
export function useSlice<Item>(
  items: readonly Item[],
  length: number
): { shown: Item[]; pager: VNode } {
  const [asked, setPage] = useState(0);
  const last = Math.max(0, Math.ceil(items.length / length) - 1);
  const page = Math.min(asked, last);
  return {
    shown: items.slice(page * length, (page + 1) * length),
    pager: <NumberedPager page={page} last={last} onTurn={setPage} />,
  };
}

export function NumberedPager({
  page,
  last,
  onTurn,
}: {
  page: number;
  last: number;
  onTurn(page: number): void;
}): VNode {
  return (
    <Pager
      label={`Page ${count(page + 1)} of ${count(last + 1)}`}
      previous={page > 0 ? () => onTurn(page - 1) : undefined}
      next={page < last ? () => onTurn(page + 1) : undefined}
    />
  );
}

interface PagerProps {
  readonly label: string;
  readonly previous?: () => void;
  readonly next?: () => void;
  readonly stays?: boolean;
}

/** The buttons stay in place and focusable while a page loads, so the keyboard keeps its place. */
function Pager({ label, previous, next, stays }: PagerProps): VNode {
  return (
    <footer class="pager" hidden={!previous && !next && !stays}>
      <span aria-live="polite">{label}</span>
      <button type="button" aria-disabled={!previous} onClick={previous}>
        <ChevronLeft size={14} />
        Previous
      </button>
      <button type="button" aria-disabled={!next} onClick={next}>
        Next
        <ChevronRight size={14} />
      </button>
    </footer>
  );
}
