import { createContext } from 'preact';
import { useContext, useEffect, useRef, useState } from 'preact/hooks';
import { ANONYMOUS, Caller } from '../../../operations/access/caller.ts';
import type { IssuedKey, Key } from '../../../operations/access/requests.ts';
import { get, presentKey } from './api/client.ts';

const KEPT_KEY = 'lakegate-key';

export interface Session {
  readonly self?: Key;
  readonly caller: Caller;
  /** Why the last key stopped working. */
  readonly refusal?: Error;
  readonly isResuming?: boolean;
  signIn(secret: string, keepInTab: boolean): Promise<void>;
  signOut(): void;
  /** Goes on with a new secret, if it is that of the key which is signed in. */
  adopt(issued: IssuedKey): void;
}

export const CallerContext = createContext(ANONYMOUS);

/** The gateway's own rule for what a key may do, so the console offers nothing that it refuses. */
export const useCaller = (): Caller => useContext(CallerContext);

/** The key stays in memory, unless its holder asks this tab to keep it across reloads. */
export function useSession(): Session {
  const [state, setState] = useState<Omit<Session, 'signIn' | 'signOut' | 'adopt'>>(() => ({
    caller: ANONYMOUS,
    isResuming: sessionStorage.getItem(KEPT_KEY) !== null,
  }));
  // An answer can come long after the render that asked for it.
  const ownId = useRef<string>();
  ownId.current = state.self?.id;
  const end = (refusal?: Error): void => {
    presentKey('', () => {});
    sessionStorage.removeItem(KEPT_KEY);
    setState({ caller: ANONYMOUS, refusal });
  };
  const signIn = async (secret: string, keepInTab: boolean): Promise<void> => {
    try {
      if (!/^[ -~]+$/.test(secret)) throw new Error('This is not a key. Copy it again, whole.');
      presentKey(secret, end);
      const self = await get<Key>('/keys/self');
      if (keepInTab) sessionStorage.setItem(KEPT_KEY, secret);
      setState({ self, caller: new Caller(self.name, self.rights, self.streams) });
    } catch (error) {
      end(error as Error);
    }
  };
  const adopt = ({ id, key }: IssuedKey): void => {
    if (id !== ownId.current) return;
    presentKey(key, end);
    if (sessionStorage.getItem(KEPT_KEY) !== null) sessionStorage.setItem(KEPT_KEY, key);
  };
  useEffect(() => {
    const kept = sessionStorage.getItem(KEPT_KEY);
    if (kept !== null) signIn(kept, true);
  }, []);
  return { ...state, signIn, signOut: () => end(), adopt };
}
