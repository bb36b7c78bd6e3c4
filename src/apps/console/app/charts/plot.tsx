import type { ComponentChildren, VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { Metrics } from '../api/metrics.ts';
import { exactTime } from '../ui/values.tsx';

const compact = new Intl.NumberFormat('en', { notation: 'compact', maximumFractionDigits: 1 });
const day = new Intl.DateTimeFormat('en', { month: 'short', day: 'numeric', timeZone: 'UTC' });
const GRID = [4, 3, 2, 1, 0];

/** The least height, at or above `value`, whose quarters are round whole numbers. */
export function roundTop(value: number): number {
  const quarter = Math.max(1, value / 4);
  const power = 10 ** Math.floor(Math.log10(quarter));
  const rounds = [1, 1.5, 2, 2.5, 3, 4, 5, 6, 8, 10].map((factor) => factor * power);
  return 4 * (rounds.find((round) => round >= quarter && Number.isInteger(round)) as number);
}

/** The label under a step, for those that start a round time. */
function tickOf({ step, times }: Metrics, time: string, index: number): string | false {
  const clock = time.slice(11, 16);
  if (step === 'day') return index % 5 === 2 && day.format(new Date(time));
  if (clock === '00:00') return day.format(new Date(time));
  if (step === 'minute') return clock.endsWith('0') && clock;
  return times.length <= 24 && Number(time.slice(11, 13)) % 4 === 0 && clock;
}

interface Props {
  readonly label: string;
  readonly metrics: Metrics;
  readonly top: number;
  readonly children: ComponentChildren;
  /** A step's figures, each with the class that gives its colour. */
  figuresAt(index: number): (readonly [name: string, value: string])[];
}

/** Axes around a drawing. The pointer or the arrow keys pick a step, whose figures then show. */
export function Plot({ label, metrics, top, figuresAt, children }: Props): VNode {
  const { times } = metrics;
  const last = times.length - 1;
  const [picked, setPicked] = useState<number>();
  const pick = (index: number): void => setPicked(Math.max(0, Math.min(last, index)));
  const index = Math.min(picked ?? last, last);
  const time = exactTime(times[index] as string).replace(':00 ', ' ');
  const figures = figuresAt(index);
  const move = (event: KeyboardEvent): void => {
    const to = { ArrowLeft: index - 1, ArrowRight: index + 1, Home: 0, End: last }[event.key];
    if (to === undefined) return;
    event.preventDefault();
    pick(to);
  };
  const leftOf = (step: number): string => `${((step + 0.5) / times.length) * 100}%`;
  return (
    <div class="plot">
      <div class="y-axis" aria-hidden="true">
        {GRID.map((line) => (
          <span key={line}>{compact.format((top * line) / 4)}</span>
        ))}
      </div>
      <div
        class="area"
        role="slider"
        tabIndex={0}
        aria-label={label}
        aria-valuemin={0}
        aria-valuemax={last}
        aria-valuenow={index}
        aria-valuetext={`${time}: ${figures.map((figure) => figure.join(' ')).join(', ')}`}
        onKeyDown={move}
        onFocus={() => pick(index)}
        onBlur={() => setPicked(undefined)}
        onPointerLeave={() => setPicked(undefined)}
        onPointerMove={({ clientX, currentTarget }) => {
          const { left, width } = currentTarget.getBoundingClientRect();
          pick(Math.floor(((clientX - left) / width) * times.length));
        }}
      >
        {picked !== undefined && (
          <i class="cursor" style={{ left: leftOf(index), width: `${100 / times.length}%` }} />
        )}
        {children}
        {picked !== undefined && (
          <div class={index > last / 2 ? 'tip before' : 'tip'} style={{ left: leftOf(index) }}>
            <small>{time}</small>
            {figures.map(([name, value]) => (
              <p key={name}>
                <span class={`key ${name}`}>{name}</span>
                <b>{value}</b>
              </p>
            ))}
          </div>
        )}
      </div>
      <div class="x-axis" aria-hidden="true">
        {times.map((each, step) => {
          const tick = tickOf(metrics, each, step);
          return (
            tick && (
              <span key={each} style={{ left: leftOf(step) }}>
                {tick}
              </span>
            )
          );
        })}
      </div>
    </div>
  );
}
