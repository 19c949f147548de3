// Keeps to the server's 4,000 packets a second.

const PACKETS_PER_MILLISECOND = 4;
/** A second's worth, since a hidden tab's timers fire only that often. The server allows for two. */
const LONGEST_BURST = 4000;

export class Pace {
  #credit = LONGEST_BURST;
  #updatedAt = 0;

  /** The time from which another packet may be sent. */
  get readyAt(): number {
    return this.#updatedAt + Math.max(-this.#credit, 0) / PACKETS_PER_MILLISECOND;
  }

  spend(now: number, messageFrames: number): void {
    const earned = (now - this.#updatedAt) * PACKETS_PER_MILLISECOND;
    this.#credit = Math.min(this.#credit + earned, LONGEST_BURST) - 1 - Math.floor(messageFrames / 16);
    this.#updatedAt = now;
  }
}
