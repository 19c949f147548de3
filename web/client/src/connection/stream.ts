// Data packets in and out. A stream knows nothing of sockets or timers, and outlives a broken socket.

import { isReliable, type Message } from "../message.ts";
import type { NodeStrikeError } from "../reason.ts";
import { Writer } from "../wire/bytes.ts";
import { decodeFrames, encodeClose, encodeWindow, FIRST_WINDOW, LEAVING, PING } from "../wire/frame.ts";
import { type DataPacket, encodeData, MAX_FRAMES } from "../wire/packet.ts";
import { Flight } from "./flight.ts";
import { Inbox } from "./inbox.ts";
import { Outbox, type Piece } from "./outbox.ts";
import { Pace } from "./pace.ts";
import { ServerClock } from "./server-clock.ts";

/** Only unreliable messages wait for a timer to be acknowledged, since a hidden tab's timers are slow. */
const UNRELIABLE_ACK_DELAY = 100;
const MOST_PACKETS_UNANSWERED = 4;

export class Stream {
  readonly outbox = new Outbox();
  readonly flight = new Flight();
  readonly clock = new ServerClock();
  #inbox = new Inbox();
  #pace = new Pace();
  #keepAlive = 1000;
  #newest = 0;
  #newestArrivedAt = -Infinity;
  #packetsUnanswered = 0;
  #ackAt = Infinity;
  #pingAt = 0;
  #limitSent = FIRST_WINDOW;
  /** Unreliable messages are stale until the server has acknowledged this packet. */
  #freshFrom = 0;
  #isLeaving = false;
  #closeFrame: Uint8Array | undefined;
  /** The packet that carried the CLOSE. */
  #closeNumber: number | undefined;

  /** The number of the last packet that was received. */
  get newest(): number {
    return this.#newest;
  }

  get isCloseAcknowledged(): boolean {
    return this.#closeNumber !== undefined && this.flight.acknowledged >= this.#closeNumber;
  }

  start(now: number, timeout: number): void {
    this.#keepAlive = Math.min(1000, timeout / 10);
    this.#pingAt = now + this.#keepAlive;
  }

  /** Gives the messages that the packet completes, and the server's reason if it closes. */
  receive(now: number, packet: DataPacket): { messages: Message[]; closed?: NodeStrikeError } {
    const frames = decodeFrames(packet.frames);
    this.outbox.acknowledge(this.flight.acknowledge(now, packet.newest, packet.delay));
    this.#newest = packet.number;
    this.#newestArrivedAt = now;
    if (frames.some((frame) => frame.type !== "clock")) {
      const delay = ++this.#packetsUnanswered >= MOST_PACKETS_UNANSWERED ? 0 : UNRELIABLE_ACK_DELAY;
      this.#ackAt = Math.min(this.#ackAt, now + delay);
    }
    const messages: Message[] = [];
    for (const frame of frames) {
      const isUnreliable = frame.type === "message" && !isReliable(frame.delivery);
      if (frame.type !== "clock" && !isUnreliable) this.#ackAt = now;
      if (frame.type === "close") return { messages, closed: frame.error };
      if (frame.type === "clock") this.clock.record(now, frame.milliseconds);
      if (frame.type === "window") this.outbox.raiseLimit(frame.limit);
      if (frame.type !== "message") continue;
      const message = this.#inbox.add(frame);
      // The acknowledgement is the receipt, so a message that wants one is never dropped.
      const isStale = isUnreliable && !frame.wantsReceipt && this.flight.acknowledged < this.#freshFrom;
      if (message && !isStale) messages.push(message);
    }
    return { messages };
  }

  /** After a silence or a stall, what is waiting in the socket is old. An answered PING marks its end. */
  distrustBacklog(now: number): void {
    this.#freshFrom = this.flight.nextNumber;
    this.flight.stopTimingEarlierPackets();
    this.#pingAt = now;
  }

  /** Goes on over a new socket. The server has had our packets up to `newest`. */
  resume(now: number, newest: number): void {
    this.outbox.acknowledge(this.flight.acknowledge(now, newest, Infinity));
    this.outbox.resend(this.flight.takeLost());
    this.#inbox.dropUnfinishedUnreliable();
    this.#limitSent = FIRST_WINDOW;
    this.#pingAt = now;
    if (!this.isCloseAcknowledged) this.#closeNumber = undefined;
  }

  announceLeaving(now: number): void {
    this.#isLeaving = true;
    this.#pingAt = now;
  }

  /** Sends CLOSE next, and no more messages. */
  close(error: NodeStrikeError): void {
    this.#closeFrame ??= encodeClose(error);
  }

  /** When `transmit` may next have a packet, unless something is received or queued before. */
  deadline(now: number): number {
    const readyAt = this.#pace.readyAt;
    return Math.min(this.#ackAt, this.#pingAt, readyAt > now ? readyAt : Infinity);
  }

  /** The next packet for the server. Call it until it gives none. */
  transmit(now: number): Uint8Array<ArrayBuffer> | undefined {
    const frames = new Writer();
    let pieces: Piece[] = [];
    if (this.#closeFrame && this.#closeNumber === undefined) {
      frames.put(this.#closeFrame);
      this.#closeNumber = this.flight.nextNumber;
    } else if (!this.#closeFrame) {
      if (this.#inbox.limit > this.#limitSent) frames.put(encodeWindow(this.#inbox.limit));
      this.#limitSent = this.#inbox.limit;
      pieces = this.#writePieces(now, frames);
    }
    if (frames.length === 0 && now >= this.#pingAt) frames.u8(PING);
    if (frames.length === 0 && now < this.#ackAt) return undefined;

    const asksForAck = frames.length > 0;
    if (this.#isLeaving && !this.#closeFrame && frames.length < MAX_FRAMES) frames.u8(LEAVING);
    const delay = now - this.#newestArrivedAt;
    const number = this.flight.nextNumber;
    const packet = encodeData({ number, newest: this.#newest, delay, frames: frames.finish() });
    const reliablePieces = pieces.filter((piece) => isReliable(piece.of.message.delivery));
    this.flight.add(now, asksForAck ? packet.length : 0, reliablePieces);
    this.#ackAt = Infinity;
    this.#packetsUnanswered = 0;
    if (asksForAck) {
      this.#pingAt = now + this.#keepAlive;
      this.#pace.spend(now, pieces.length);
    }
    return packet;
  }

  /** For the server's CLOSE, which is answered with nothing else. */
  acknowledgement(): Uint8Array<ArrayBuffer> {
    return encodeData({
      number: this.flight.nextNumber,
      newest: this.#newest,
      delay: 0,
      frames: new Uint8Array(),
    });
  }

  #writePieces(now: number, frames: Writer): Piece[] {
    const pieces: Piece[] = [];
    if (!this.flight.maySendShort || now < this.#pace.readyAt) return pieces;
    for (;;) {
      const piece = this.outbox.take(now, MAX_FRAMES - frames.length, this.flight.maySendSplit);
      if (!piece) return pieces;
      frames.put(piece.frame);
      pieces.push(piece);
    }
  }
}
