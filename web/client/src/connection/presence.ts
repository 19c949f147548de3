// What the server's silence means: first that the client is away, and then that the connection is over.

const AWAY_AFTER = 2000;
/** A hidden tab's timers are up to 1 s late. Any later, and the code has not been running. */
const STALL = 1500;

export class Presence {
  timeout = 10_000;
  /** How long the room keeps the seat of a member that is away. */
  hold = 0;
  isAway = false;
  /** The last packet or stall. Time in which the client did not run is not the server's silence. */
  silentSince = 0;
  /** The end of the last absence or stall, before which the server owed no acknowledgement. */
  steadySince = 0;

  get awayAt(): number {
    return this.isAway ? Infinity : this.silentSince + AWAY_AFTER;
  }

  /** The silence after which the server has given the seat up. */
  get patience(): number {
    return Math.max(this.timeout, this.hold > 0 ? AWAY_AFTER + this.hold : 0);
  }

  get giveUpAt(): number {
    return this.silentSince + this.patience;
  }

  isStall(lateness: number): boolean {
    return lateness > Math.min(STALL, this.timeout / 2);
  }

  startAfresh(now: number): void {
    this.silentSince = this.steadySince = now;
  }
}
