// Whom a client has heard of, and the messages that wait for news of their sender. A server decides both, so both
// have a cap.

import type { Message } from "../message.ts";
import { violation } from "../reason.ts";

const MOST_MEMBERS = 65_536;
const MOST_EARLY_BYTES = 16 << 20;

interface Known {
  member: number;
  isAway: boolean;
}

export class KnownMembers {
  readonly byRoute = new Map<number, Known>();
  #routes = new Map<number, number>();
  #early = new Map<number, Message[]>();
  #earlyBytes = 0;

  get ids(): number[] {
    return [...this.#routes.keys()].sort((first, second) => first - second);
  }

  routeOf(member: number): number | undefined {
    return this.#routes.get(member);
  }

  hold(route: number, message: Message): void {
    this.#earlyBytes += costOfHolding(message);
    if (this.#earlyBytes > MOST_EARLY_BYTES)
      throw violation("too much came from members that were never named");
    const held = this.#early.get(route) ?? [];
    held.push(message);
    this.#early.set(route, held);
  }

  /** Gives the messages that were held for it. */
  add(route: number, member: number): Message[] {
    this.remove(route);
    this.byRoute.set(route, { member, isAway: false });
    this.#routes.set(member, route);
    if (this.byRoute.size > MOST_MEMBERS) throw violation("too many members were named");
    const held = this.#early.get(route) ?? [];
    this.#early.delete(route);
    for (const message of held) this.#earlyBytes -= costOfHolding(message);
    return held;
  }

  /** Gives the member's id, if it was known. */
  remove(route: number | undefined): number | undefined {
    const known = route === undefined ? undefined : this.byRoute.get(route);
    if (route === undefined || !known) return undefined;
    this.byRoute.delete(route);
    this.#routes.delete(known.member);
    return known.member;
  }
}

/** Empty messages are not free. */
function costOfHolding(message: Message): number {
  return message.bytes.length + 256;
}
