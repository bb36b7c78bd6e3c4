import { Binary } from 'lucide-preact';
import type { VNode } from 'preact';
import { Empty } from '../ui/states.tsx';
import { size } from '../ui/values.tsx';
import { MAX_SHOWN_BYTES } from './stored.ts';

export function NotText(): VNode {
  return (
    <Empty icon={Binary} title="This cannot be shown as text">
      It is binary, or larger than {size(MAX_SHOWN_BYTES)}. Download it to look inside.
    </Empty>
  );
}
