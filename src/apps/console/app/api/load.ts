import { useEffect, useState } from 'preact/hooks';

export interface Load<Value> {
  readonly value?: Value;
  readonly error?: Error;
  readonly isBusy: boolean;
  reload(): void;
}

/**
 * Loads again when `subject` changes, and never shows one subject's value for another. A reload
 * keeps the old value on screen until the new one is there.
 */
export function useLoad<Value>(
  subject: string,
  load: (signal: AbortSignal) => Promise<Value>,
  refreshAfterMs?: (value: Value) => number | undefined
): Load<Value> {
  const [result, setResult] = useState<{
    subject: string;
    round: number;
    value?: Value;
    error?: Error;
  }>();
  const [round, setRound] = useState(0);
  const reload = (): void => setRound((last) => last + 1);
  useEffect(() => {
    const stop = new AbortController();
    let timer: number | undefined;
    const refresh = (): void => {
      if (document.hidden) document.addEventListener('visibilitychange', reload, stop);
      else reload();
    };
    const run = async (): Promise<void> => {
      const value = await load(stop.signal);
      if (stop.signal.aborted) return;
      setResult({ subject, round, value });
      const delay = refreshAfterMs?.(value);
      if (delay !== undefined) timer = window.setTimeout(refresh, delay);
    };
    run().catch((error: Error) => stop.signal.aborted || setResult({ subject, round, error }));
    return () => {
      stop.abort();
      clearTimeout(timer);
    };
  }, [subject, round]);
  const own = result?.subject === subject ? result : undefined;
  return { value: own?.value, error: own?.error, isBusy: own?.round !== round, reload };
}

export interface Action<Input extends unknown[], Value> {
  readonly value?: Value;
  readonly error?: Error;
  readonly isBusy: boolean;
  run(...input: Input): Promise<void>;
  reset(): void;
}

/** Work that a person starts. A second start while it runs is ignored. */
export function useAction<Input extends unknown[], Value>(
  act: (...input: Input) => Promise<Value>
): Action<Input, Value> {
  const [state, setState] = useState<{ value?: Value; error?: Error; isBusy?: true }>({});
  const run = async (...input: Input): Promise<void> => {
    if (state.isBusy) return;
    setState({ isBusy: true });
    try {
      setState({ value: await act(...input) });
    } catch (error) {
      setState({ error: error as Error });
    }
  };
  return { ...state, isBusy: state.isBusy ?? false, run, reset: () => setState({}) };
}
