import { DurableObject as IdleBase } from 'cloudflare:workers';

/** Answers every call at once, so that a Worker's CPU time has only the call, and no stream's work. */
export class IdleCoordinator extends IdleBase {
  call() {
    return { result: 'ticket' };
  }
}
