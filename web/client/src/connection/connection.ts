// One connection, from Hello to its end, over as many sockets as that takes.

import { isReliable, type Message } from "../message.ts";
import type { Cancel, Platform } from "../platform.ts";
import { NodeStrikeError, violation } from "../reason.ts";
import {
  type Accept,
  type DataPacket,
  decodePacket,
  encodeHello,
  encodeResume,
  type Packet,
} from "../wire/packet.ts";
import { Line } from "./line.ts";
import { Presence } from "./presence.ts";
import { Stream } from "./stream.ts";

const LEAVE_SILENT_SOCKET_AFTER = 4000;
/** A new socket gets as long as the server gives it. To start again would only lengthen a slow server's queue. */
const LEAVE_OPENING_SOCKET_AFTER = 10_000;
const LONGEST_WAIT_FOR_MESSAGES = 30_000;
const LONGEST_WAIT_FOR_CLOSE = 3000;

export interface Dial {
  address: string;
  clientId: Uint8Array;
  /** The timeout that is wished for, or 0. */
  timeout: number;
  enter: Uint8Array;
}

export interface ConnectionHandler {
  /** It may throw a `protocol_violation`, which ends the connection. */
  message(message: Message): void;
  away(): void;
  back(): void;
  /** `isForgotten` if the same run of the server no longer knows the connection, and so may still hold its seat. */
  ended(error: NodeStrikeError, isForgotten: boolean): void;
}

export class Connection {
  readonly stream = new Stream();
  readonly presence = new Presence();
  #platform: Platform;
  #handler: ConnectionHandler;
  #line: Line;
  #accept: Accept | undefined;
  #state: "open" | "leaving" | "closing" | "ended" = "open";
  #stopLeavingAt = Infinity;
  #wakeAt = Infinity;
  #cancelTimer: Cancel | undefined;
  #isFlushPending = false;

  constructor(platform: Platform, dial: Dial, handler: ConnectionHandler) {
    this.#platform = platform;
    this.#handler = handler;
    this.#line = new Line(platform, dial.address, {
      greeting: () =>
        this.#accept
          ? encodeResume(this.#accept.session, this.stream.newest)
          : encodeHello(dial.clientId, dial.timeout, dial.enter),
      received: (packet) => this.#run((now) => this.#receive(now, decodePacket(packet))),
      broke: () => this.#run(),
      forbidden: (why) => this.abandon(new NodeStrikeError("no_answer", why)),
    });
    this.#line.open();
  }

  /** The server's terms, once it has answered. */
  get accept(): Accept | undefined {
    return this.#accept;
  }

  send(message: Message): void {
    if (this.presence.isAway && this.presence.hold > 0 && !isReliable(message.delivery)) return;
    this.stream.outbox.push(this.#platform.now(), message);
    this.#flushSoon();
  }

  /** Ends once the server has had every reliable message, and then the CLOSE. */
  leave(): void {
    if (this.#state !== "open") return;
    const now = this.#platform.now();
    this.#state = "leaving";
    this.#stopLeavingAt = now + LONGEST_WAIT_FOR_MESSAGES;
    this.stream.announceLeaving(now);
    this.#flushSoon();
  }

  /** Ends at once, and tells the server if there is a socket. */
  hangUp(error: NodeStrikeError): void {
    if (this.#state === "ended") return;
    const now = this.#platform.now();
    if (error.reason === "left") this.#transmit(now);
    this.stream.close(error);
    this.#transmit(now);
    // A Hello that is on its way would take a seat, which nobody would then give up.
    const isHelloUnanswered = !this.#accept && error.reason === "left";
    if (isHelloUnanswered) this.#line.closeAfterAnswer(this.stream.transmit(now));
    this.abandon(error);
  }

  /** Ends at once, without a word to the server. */
  abandon(error: NodeStrikeError, isForgotten = false): void {
    if (this.#state === "ended") return;
    this.#state = "ended";
    this.#cancelTimer?.();
    this.#line.close();
    this.#handler.ended(error, isForgotten);
  }

  /** Messages that a game sends together share packets. */
  #flushSoon(): void {
    if (this.#isFlushPending) return;
    this.#isFlushPending = true;
    this.#platform.soon(() => {
      this.#isFlushPending = false;
      this.#run();
    });
  }

  /** Every event does all that is due, so a hidden tab that hears from the server needs no timer. */
  #run(event?: (now: number) => void): void {
    if (this.#hasEnded()) return;
    const now = this.#platform.now();
    if (this.presence.isStall(now - this.#wakeAt)) this.#recoverFromStall(now);
    try {
      event?.(now);
    } catch (error) {
      if (!(error instanceof NodeStrikeError)) throw error;
      this.hangUp(error);
    }
    if (!this.#accept || this.#hasEnded()) return;
    this.#checkDeadlines(now);
    if (this.#hasEnded()) return;
    // Listeners have run since `now`, and the round trip must not count their time.
    this.#transmit(this.#platform.now());
    this.#setTimer(now);
  }

  #hasEnded(): boolean {
    return this.#state === "ended";
  }

  #recoverFromStall(now: number): void {
    this.presence.startAfresh(now);
    this.stream.distrustBacklog(now);
    if (this.#state === "leaving") this.#stopLeavingAt += now - this.#wakeAt;
  }

  #receive(now: number, packet: Packet): void {
    const isAnswered = this.#line.isAnswered;
    if (packet.type === "data" && isAnswered) {
      this.#hear(now);
      this.#receiveData(now, packet);
    } else if (packet.type === "accept" && !this.#accept) {
      this.#accept = packet;
      this.#line.markAnswered();
      this.presence.timeout = packet.timeout;
      this.presence.startAfresh(now);
      this.stream.start(now, packet.timeout);
      this.stream.flight.measure(now - this.#line.greetedAt);
    } else if (packet.type === "resumed" && this.#accept && !isAnswered) {
      this.#line.markAnswered();
      this.stream.resume(now, packet.newest);
      this.#hear(now);
    } else if (packet.type === "unknown" && this.#accept && !isAnswered) {
      const isSameRun = packet.run === this.#accept.run;
      if (this.#state === "closing") this.abandon(new NodeStrikeError("left"));
      else this.abandon(new NodeStrikeError(isSameRun ? "timed_out" : "server_restarted"), isSameRun);
    } else if (packet.type === "refusal" && !isAnswered) {
      this.abandon(new NodeStrikeError(packet.code));
    } else {
      throw violation("a packet came out of turn");
    }
  }

  #hear(now: number): void {
    this.presence.silentSince = now;
    if (!this.presence.isAway) return;
    this.presence.isAway = false;
    this.presence.startAfresh(now);
    this.stream.distrustBacklog(now);
    this.#handler.back();
  }

  #receiveData(now: number, packet: DataPacket): void {
    const { messages, closed } = this.stream.receive(now, packet);
    for (const message of messages) {
      if (!this.#hasEnded()) this.#handler.message(message);
    }
    if (closed) {
      this.#line.send(this.stream.acknowledgement());
      this.abandon(closed);
    }
  }

  #checkDeadlines(now: number): void {
    if (this.#state === "leaving" && this.stream.outbox.reliableBytes === 0) {
      this.#state = "closing";
      this.#stopLeavingAt = now + LONGEST_WAIT_FOR_CLOSE;
      this.stream.close(new NodeStrikeError("left"));
    }
    if (this.#state === "closing" && (this.stream.isCloseAcknowledged || now >= this.#stopLeavingAt)) {
      this.abandon(new NodeStrikeError("left"));
    } else if (now >= this.presence.giveUpAt) {
      this.hangUp(new NodeStrikeError("timed_out"));
    } else if (now >= this.#stopLeavingAt || this.#isIgnored(now)) {
      this.hangUp(new NodeStrikeError("too_slow"));
    } else if (now >= this.presence.awayAt) {
      this.presence.isAway = true;
      if (this.presence.hold > 0) this.stream.outbox.dropUnreliable();
      this.#handler.away();
    } else if (now >= this.#leaveSocketAt()) {
      this.#line.replaceSocket();
    }
  }

  /** Whether the server is heard, but has long acknowledged nothing. */
  #isIgnored(now: number): boolean {
    const waitingSince = Math.max(this.stream.flight.oldestSentAt ?? now, this.presence.steadySince);
    return this.presence.silentSince - waitingSince > this.presence.patience;
  }

  #leaveSocketAt(): number {
    const patience = this.#line.isAnswered ? LEAVE_SILENT_SOCKET_AFTER : LEAVE_OPENING_SOCKET_AFTER;
    return Math.max(this.#line.silentSince, this.presence.steadySince) + patience;
  }

  #transmit(now: number): void {
    if (!this.#line.isAnswered) return;
    for (let packet = this.stream.transmit(now); packet; packet = this.stream.transmit(now)) {
      this.#line.send(packet);
    }
  }

  #setTimer(now: number): void {
    const due = Math.min(
      this.#line.isAnswered ? this.stream.deadline(now) : now + 1000,
      this.presence.awayAt,
      this.presence.giveUpAt,
      this.#leaveSocketAt(),
      this.#stopLeavingAt,
    );
    // A timer that is early does no harm, and keeping it saves one for each packet.
    if (this.#wakeAt > now && this.#wakeAt <= due) return;
    this.#cancelTimer?.();
    this.#wakeAt = Math.max(due, now);
    this.#cancelTimer = this.#platform.after(due - this.#platform.now(), () => {
      this.#wakeAt = Math.min(this.#wakeAt, this.#platform.now());
      this.#run();
    });
  }
}
