import { Presets, SingleBar } from 'cli-progress';

export interface Progress {
  advance(amount?: number): void;
  /** Runs `print`, whose lines then stand above the bar. */
  above(print: () => void): void;
  /** Removes the bar. Call it in `finally`. */
  stop(): void;
}

const HIDDEN: Progress = { advance: () => {}, above: (print) => print(), stop: () => {} };

/** A bar on standard error when that is a terminal, and nothing otherwise. */
export function startProgress(total: number, unit: 'files' | 'bytes'): Progress {
  const stream = process.stderr;
  if (!stream.isTTY || process.env.TERM === 'dumb') return HIDDEN;
  const bar = new SingleBar(
    {
      stream,
      format: `{bar} {percentage}%  {value}/{total} ${unit === 'bytes' ? 'MB' : unit}  {eta_formatted} left`,
      formatValue: (value, _, type) =>
        unit === 'bytes' && type !== 'percentage' ? (value / 1e6).toFixed(1) : String(value),
      barsize: 30,
      clearOnComplete: true,
      forceRedraw: true,
      // Leaves the terminal's own setting alone, so that Ctrl-C has nothing to restore.
      linewrap: true,
    },
    Presets.shades_classic
  );
  bar.start(total, 0);
  return {
    advance: (amount = 1) => bar.increment(amount),
    above(print) {
      stream.cursorTo(0);
      stream.clearLine(0);
      print();
      bar.render();
    },
    stop: () => bar.stop(),
  };
}
