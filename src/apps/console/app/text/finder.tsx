import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { Button, Form } from '../ui/controls.tsx';
import type { Mark } from './pages.ts';
import { offsetOf } from './pages.ts';

interface Props {
  readonly text: string;
  readonly from: number;
  onFound(mark: Mark): void;
}

/** The browser's own search sees only the page that is shown. */
export function Finder({ text, from, onFound }: Props): VNode {
  const [isMissing, setMissing] = useState(false);
  const find = (fields: FormData): void => {
    const wanted = String(fields.get('text'));
    const later = text.indexOf(wanted, from);
    const offset = later < 0 ? text.indexOf(wanted) : later;
    setMissing(offset < 0);
    if (offset >= 0) onFound({ offset, length: wanted.length });
  };
  return (
    <div class="row finder">
      <Form onSubmit={find}>
        <input
          type="search"
          name="text"
          aria-label="Find in the whole text"
          placeholder="Find in the whole text"
          required
        />
        <Button>Find next</Button>
      </Form>
      <span role="status">{isMissing && 'Not found'}</span>
      <Form
        onSubmit={(fields) =>
          onFound({ offset: offsetOf(text, Number(fields.get('line'))), length: 0 })
        }
      >
        <input type="number" name="line" min={1} aria-label="Line" placeholder="Line" required />
        <Button>Go</Button>
      </Form>
    </div>
  );
}
