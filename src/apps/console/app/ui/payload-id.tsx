import type { VNode } from 'preact';
import { REJECTED_PART } from '../../../../pipeline/quarantine/rejected-part.ts';
import { revealed } from '../text/highlight.tsx';

export function PayloadId({ id }: { id: string }): VNode {
  const [own = '', ...parts] = id.split(REJECTED_PART);
  return (
    <>
      {revealed(own)}
      {parts.length > 0 && <span class="faint"> (rejected rows)</span>}
    </>
  );
}
