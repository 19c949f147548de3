// What a room of your own and a relay room have in common.

import { Emitter } from "./emitter.ts";
import type { Platform } from "./platform.ts";
import type { NodeStrikeError } from "./reason.ts";
import type { JoinRequest } from "./seat/search.ts";
import { Seat, type SeatEvent } from "./seat/seat.ts";
import { formatTicket } from "./wire/ticket.ts";

/** What a timed send leaves for the two ends' scheduling, beyond the path's jitter. */
const TICK_MARGIN = 2;

export interface BaseRoomEvents {
  /** The server has been silent for 2 s. The client goes on trying, until `back` or `close`. */
  away: undefined;
  /** In touch again. After a fresh start, the messages that were on their way have been lost, both ways. */
  back: { isFreshStart: boolean };
  /** A new build has taken the server over, and closes the room in so many milliseconds. `undefined` takes that back. */
  retiring: { closesIn: number | undefined };
  /** The last event. After `leave`, its reason is `left`. */
  close: NodeStrikeError;
}

export abstract class BaseRoom<Events extends BaseRoomEvents> extends Emitter<Events> {
  /** @internal */
  readonly seat: Seat;
  /** @internal Resolves once the room can be given to the game. */
  readonly joined: Promise<void>;
  #platform: Platform;
  #resolveJoined!: () => void;
  #isReturn = false;

  /** @internal */
  constructor(platform: Platform, request: JoinRequest, eventNames: readonly (keyof Events)[]) {
    super([...eventNames, "away", "back", "retiring", "close"]);
    this.#platform = platform;
    this.seat = new Seat(platform, request, (event) => this.handle(event));
    this.joined = new Promise((resolve, reject) => {
      this.#resolveJoined = resolve;
      this.seat.closed.then(reject);
    });
  }

  /** The room's name, or its join code. Another player may have written it. */
  get name(): string {
    return this.seat.ticket?.room ?? "";
  }

  /** Whether the join took back a seat that was held for this player. */
  get isReturn(): boolean {
    return this.#isReturn;
  }

  /** Gives this seat to a later page or process. Whoever has it can take the seat, so keep it as you would a token. */
  get ticket(): string {
    return this.seat.ticket ? formatTicket(this.seat.ticket) : "";
  }

  /** False once the room has been left or has closed. */
  get isOpen(): boolean {
    return this.seat.isOpen;
  }

  get isAway(): boolean {
    return this.seat.isAway;
  }

  /** Resolves with the `close` event's reason. It never rejects. */
  get closed(): Promise<NodeStrikeError> {
    return this.seat.closed;
  }

  /** For how many milliseconds the room keeps the seat of a member that is away. */
  get hold(): number {
    return this.seat.visit.connection.presence.hold;
  }

  /** The smoothed round trip to the server, in milliseconds. */
  get roundTrip(): number {
    return this.seat.visit.connection.stream.flight.roundTrip ?? 0;
  }

  /** How much the round trip varies, in milliseconds. */
  get jitter(): number {
    return this.seat.visit.connection.stream.flight.jitter;
  }

  /** The bytes of the reliable messages that the server has yet to acknowledge, with 64 for each. */
  get bufferedAmount(): number {
    return this.seat.visit.connection.stream.outbox.reliableBytes;
  }

  /** The room's ticks a second, or 0 if it has none. */
  get tickRate(): number {
    return this.seat.visit.ticks.hertz;
  }

  /** The server's clock, in milliseconds. It may step a little either way as the estimate improves. */
  serverTime(): number {
    const { clock, flight } = this.seat.visit.connection.stream;
    return clock.at(this.#platform.now(), flight.leastRoundTrip ?? this.roundTrip);
  }

  /** The milliseconds until a message would arrive just before one of the room's ticks, if it has any. */
  timeUntilNextSend(): number | undefined {
    const { origin, hertz } = this.seat.visit.ticks;
    if (hertz === 0) return undefined;
    const leastRoundTrip = this.seat.visit.connection.stream.flight.leastRoundTrip ?? this.roundTrip;
    const arrival = this.serverTime() + this.roundTrip - leastRoundTrip / 2 + 2 * this.jitter + TICK_MARGIN;
    const period = 1000 / hertz;
    const nextTick = Math.max(Math.floor((arrival - origin) / period) + 1, 0);
    return origin + nextTick * period - arrival;
  }

  /** Resolves with `true` once the server has every reliable message so far, or with `false` once it never will. */
  flush(): Promise<boolean> {
    return new Promise((resolve) => this.seat.whenFlushed(resolve));
  }

  /** Leaves once the server has every reliable message. Resolves with the reason, which is `left` if it has. */
  leave(): Promise<NodeStrikeError> {
    this.seat.leave();
    return this.closed;
  }

  /** Leaves at once, and drops the messages that are queued. */
  hangUp(): void {
    this.seat.hangUp();
  }

  /** @internal */
  protected abstract handle(event: SeatEvent): void;

  /** @internal */
  protected finishJoining(isReturn: boolean): void {
    this.#isReturn = isReturn;
    this.#resolveJoined();
    // A timer runs after all the code that awaits the join, however deep, and so after it has added its listeners.
    this.#platform.after(0, () => this.releaseEvents());
  }
}
