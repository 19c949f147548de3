// The client's estimate of the server's clock.

/** Readings come once a second. These are few enough that drift is negligible, and enough that one met no queue. */
const READINGS = 8;

export class ServerClock {
  #offsets: number[] = [];

  record(now: number, reading: number): void {
    this.#offsets = [reading - now, ...this.#offsets].slice(0, READINGS);
  }

  /** Each reading was true when it was sent, so the one that puts the clock furthest on was delayed least. */
  at(now: number, leastRoundTrip: number): number {
    return now + Math.max(...this.#offsets) + leastRoundTrip / 2;
  }
}
