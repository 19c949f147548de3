// A player's place in a room. It outlives a connection that the server has forgotten, by returning with its ticket.

import { hostOf } from "../address.ts";
import type { Message } from "../message.ts";
import type { Cancel, Platform } from "../platform.ts";
import { NodeStrikeError } from "../reason.ts";
import type { Welcome } from "../wire/control.ts";
import type { Ticket } from "../wire/ticket.ts";
import type { JoinRequest } from "./search.ts";
import { type News, Visit } from "./visit.ts";

/** As a return's number, this keeps the client from taking the seat from a later copy of the game. */
const SAME_CLIENT = 1;

export type SeatEvent =
  News | { type: "joined"; member: number; isReturn: boolean } | { type: "closed"; error: NodeStrikeError };

export class Seat {
  /** Resolves with the reason, once the seat has been refused, left or lost. */
  readonly closed: Promise<NodeStrikeError>;
  #platform: Platform;
  #request: JoinRequest;
  #listener: (event: SeatEvent) => void;
  #clientId: Uint8Array;
  #current: Visit;
  /** While the client is taking its seat back: that attempt. */
  #return: Visit | undefined;
  #ticket: Ticket | undefined;
  #isAway = false;
  #isLeaving = false;
  #closeReason: NodeStrikeError | undefined;
  #resolveClosed!: (error: NodeStrikeError) => void;
  #flushWaiters = new Set<(hasArrived: boolean) => void>();
  #stopWatchingPage: Cancel;

  constructor(platform: Platform, request: JoinRequest, listener: (event: SeatEvent) => void) {
    this.#platform = platform;
    this.#request = request;
    this.#listener = listener;
    this.#clientId = platform.randomBytes(5);
    this.closed = new Promise((resolve) => {
      this.#resolveClosed = resolve;
    });
    this.#current = this.#visit(request);
    // A page that is reloaded can take a held seat back. Any other would only keep the room waiting.
    this.#stopWatchingPage = platform.onPageHide(() => {
      if (this.#isLeaving || this.#current.connection.presence.hold === 0) this.hangUp();
    });
  }

  /** The visit that the game knows of, which during a return is the one that was lost. */
  get visit(): Visit {
    return this.#current;
  }

  get ticket(): Ticket | undefined {
    return this.#ticket;
  }

  get isAway(): boolean {
    return this.#isAway && !this.#closeReason;
  }

  get isOpen(): boolean {
    return !this.#isLeaving && !this.#closeReason;
  }

  /** Queues a game's message, and returns whether it did. */
  send(message: Message): boolean {
    if (!this.isOpen) return false;
    if (!this.#return && !this.#current.connection.stream.outbox.hasRoomFor(message)) {
      throw new RangeError(
        "4 MiB of reliable messages are unacknowledged; await flush() before sending more",
      );
    }
    this.sendUncapped(message);
    return true;
  }

  /** For the relay's own short commands, which no full queue may lose. */
  sendUncapped(message: Message): void {
    if (!this.#return && !this.#closeReason) this.#current.connection.send(message);
  }

  /** Calls back once the server has every reliable message so far, or with `false` once it never will. */
  whenFlushed(callback: (hasArrived: boolean) => void): void {
    if (this.#return || this.#closeReason) {
      callback(false);
      return;
    }
    const waiter = (hasArrived: boolean) => this.#flushWaiters.delete(waiter) && callback(hasArrived);
    this.#flushWaiters.add(waiter);
    this.#current.connection.stream.outbox.whenAcknowledged(() => waiter(true));
  }

  leave(): void {
    this.#isLeaving = true;
    if (this.#return) this.hangUp();
    else this.#current.connection.leave();
  }

  hangUp(): void {
    this.#isLeaving = true;
    (this.#return ?? this.#current).hangUp();
  }

  #visit(request: JoinRequest): Visit {
    const visit: Visit = new Visit(this.#platform, request, this.#clientId, {
      welcomed: (welcome) => this.#welcomed(visit, welcome),
      listed: () => {},
      news: (news) => this.#tell(news),
      ended: (error, isForgotten) => this.#ended(visit, error, isForgotten),
    });
    return visit;
  }

  #welcomed(visit: Visit, { secret, member, room, isReturn }: Welcome): void {
    const { game, version } = this.#request.enter;
    const serverKey = visit.connection.accept?.serverKey ?? new Uint8Array(32);
    const isFreshStart = this.#return !== undefined;
    this.#ticket = { secret, serverKey, member, game, version, room, webHost: hostOf(this.#request.address) };
    this.#current = visit;
    this.#return = undefined;
    this.#tell(isFreshStart ? { type: "back", isFreshStart } : { type: "joined", member, isReturn });
  }

  #ended(visit: Visit, error: NodeStrikeError, isForgotten: boolean): void {
    for (const waiter of [...this.#flushWaiters]) waiter(false);
    const { presence, accept } = visit.connection;
    if (!this.#return) {
      if (isForgotten && presence.hold > 0 && this.#ticket && !this.#isLeaving) {
        this.#startReturn(this.#ticket, presence.giveUpAt);
      } else {
        this.#close(error);
      }
    } else if (
      accept &&
      accept.run !== this.#current.connection.accept?.run &&
      error.reason === "seat_lost"
    ) {
      this.#close(new NodeStrikeError("server_restarted"));
    } else {
      this.#close(error.reason === "no_answer" ? new NodeStrikeError("timed_out") : error);
    }
  }

  #startReturn({ game, version, room, secret }: Ticket, giveUpAt: number): void {
    this.#return = this.#visit({
      ...this.#request,
      address: this.#current.address,
      enter: { intent: "return", game, version, room, number: SAME_CLIENT, ticketSecret: secret },
      connectTimeout: giveUpAt - this.#platform.now(),
      waitForRoom: 0,
    });
    if (!this.#isAway) this.#tell({ type: "away" });
  }

  #close(error: NodeStrikeError): void {
    this.#stopWatchingPage();
    this.#closeReason = error;
    this.#resolveClosed(error);
    this.#listener({ type: "closed", error });
  }

  #tell(event: SeatEvent): void {
    if (this.#closeReason) return;
    if (event.type === "away" || event.type === "back") this.#isAway = event.type === "away";
    this.#listener(event);
  }
}
