import { Check, Copy } from 'lucide-preact';
import type { ComponentChildren, VNode } from 'preact';
import { useAction } from '../api/load.ts';

export type Tone = 'good' | 'warn' | 'bad' | 'info' | 'plain';

const whole = new Intl.NumberFormat('en');
const relative = new Intl.RelativeTimeFormat('en');
const TIME_UNITS = [
  ['day', 86_400_000],
  ['hour', 3_600_000],
  ['minute', 60_000],
] as const;

export const count = (number: number): string => whole.format(number);

export const counted = (number: number, one: string, many = `${one}s`): string =>
  `${count(number)} ${number === 1 ? one : many}`;

export function size(bytes: number): string {
  const power = Math.min(4, Math.floor(Math.log2(Math.max(bytes, 1)) / 10));
  return `${(bytes / 1024 ** power).toFixed(power && 1)} ${['B', 'KiB', 'MiB', 'GiB', 'TiB'][power]}`;
}

/** In UTC, as the lake and the logs have it. */
export const exactTime = (time: string | number): string =>
  `${new Date(time).toISOString().slice(0, 19).replace('T', ' ')} UTC`;

export function Time({ at }: { at: string | undefined }): VNode {
  if (at === undefined) return <None />;
  const ahead = Date.parse(at) - Date.now();
  const unit = TIME_UNITS.find(([, length]) => Math.abs(ahead) >= length);
  const soon = ahead > 5000 ? 'within a minute' : 'just now';
  return (
    <time dateTime={at} title={exactTime(at)}>
      {unit ? relative.format(Math.trunc(ahead / unit[1]), unit[0]) : soon}
    </time>
  );
}

export const None = (): VNode => <span class="faint">–</span>;

export function Badge({
  tone = 'plain',
  children,
}: {
  tone?: Tone;
  children: ComponentChildren;
}): VNode {
  return <span class={`badge ${tone}`}>{children}</span>;
}

interface CopyProps {
  readonly text: string;
  readonly label: string;
}

/** A value to take elsewhere, such as a path or a digest. */
export function Copyable({ text, label }: CopyProps): VNode {
  return (
    <span class="copyable">
      <code title={text}>{text}</code>
      <CopyButton text={text} label={label} />
    </span>
  );
}

export function CopyButton({ text, label }: CopyProps): VNode | null {
  const copy = useAction(() => navigator.clipboard.writeText(text).then(() => text));
  if (!isSecureContext) return null;
  return (
    <button
      type="button"
      class="icon"
      title={`Copy ${label}`}
      onClick={() => copy.run()}
      onBlur={copy.reset}
    >
      {copy.value ? <Check size={14} /> : <Copy size={14} />}
    </button>
  );
}

const SOON_MS = 14 * 86_400_000;

export function Expiry({ at }: { at: string | undefined }): VNode {
  if (at === undefined) return <span class="faint">never</span>;
  const left = Date.parse(at) - Date.now();
  if (left > SOON_MS) return <Time at={at} />;
  return (
    <Badge tone={left > 0 ? 'warn' : 'bad'}>
      {left <= 0 && 'expired '}
      <Time at={at} />
    </Badge>
  );
}
