import type { Effort } from '../effort.ts';
import { ACCEPT, buildNodes, type Node } from './nodes.ts';
import type { Term } from './syntax.ts';

/** All the nodes that the text so far can have led to. */
export interface State {
  readonly waiting: readonly Node[];
  readonly accepts: boolean;
  /** The next state for an ASCII character that leads to a position with no facts. */
  readonly ascii: (State | undefined)[];
  readonly others: Map<number, State>;
}

interface Cache {
  readonly first: Node;
  readonly states: Map<string, State>;
  readonly starts: Record<number, State>;
}

const CODE_POINTS = 0x110000;
const STEPS_PER_NODE = 4;
/** In words of memory, for all patterns together. */
const MAX_CACHED = 1_000_000;

let caches = new WeakMap<Automaton, Cache>();
let cached = 0;

/** A deterministic automaton, built as texts need it, that finds matches starting anywhere. */
export class Automaton {
  readonly #build: () => Node;
  readonly #effort: Effort;

  constructor(term: Term, flags: string, isBackward: boolean, effort: Effort) {
    let first: Node | undefined;
    this.#build = () => (first ??= buildNodes(term, flags, isBackward));
    this.#effort = effort;
  }

  start(facts: number): State {
    const { starts } = this.#cache();
    starts[facts] ??= this.#closure([], facts);
    return starts[facts];
  }

  /** The state after one character, at a position of which `facts` hold. */
  step(state: State, code: number, facts: number): State {
    const isCommon = facts === 0 && code < 128;
    const key = facts * CODE_POINTS + code;
    const known = isCommon ? state.ascii[code] : state.others.get(key);
    if (known) return known;

    this.#effort.spend(STEPS_PER_NODE * state.waiting.length);
    const text = String.fromCodePoint(code);
    const reached = state.waiting.flatMap((node) => (node.character?.test(text) ? node.next : []));
    const next = this.#closure(reached, facts);
    if (isCommon) state.ascii[code] = next;
    else state.others.set(key, next);
    cached += 8;
    return next;
  }

  #closure(reached: readonly Node[], facts: number): State {
    const { first, states } = this.#cache();
    const nodes = new Set([first, ...reached]);
    for (const { character, fact, holds, next } of nodes) {
      if (character || (fact !== undefined && Boolean(facts & (1 << fact)) !== holds)) continue;
      for (const node of next) nodes.add(node);
    }
    this.#effort.spend(STEPS_PER_NODE * (nodes.size + 8));
    const waiting = [...nodes].filter((node) => node.character).sort((a, b) => a.id - b.id);
    const accepts = nodes.has(ACCEPT);
    const key = `${accepts}${waiting.map((node) => node.id).join()}`;
    if (!states.has(key)) {
      states.set(key, { waiting, accepts, ascii: new Array(128), others: new Map() });
      cached += 200 + 3 * waiting.length;
    }
    return states.get(key) as State;
  }

  #cache(): Cache {
    if (cached > MAX_CACHED) {
      caches = new WeakMap();
      cached = 0;
    }
    let cache = caches.get(this);
    if (!cache) {
      cache = { first: this.#build(), states: new Map(), starts: {} };
      caches.set(this, cache);
    }
    return cache;
  }
}
