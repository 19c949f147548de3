// The messages that wait to be sent, cut into pieces. Channels take turns, so a small message passes a large one.

import { costOf, isReliable, type Message } from "../message.ts";
import { countPieces, encodePiece, FIRST_WINDOW, WINDOW_STEP } from "../wire/frame.ts";
import { Queue } from "./queue.ts";

const MOST_RELIABLE_BYTES = 4 << 20;
const MOST_UNRELIABLE_BYTES = 256 << 10;
const UNRELIABLE_LIFETIME = 150;

/** Unreliable messages keep their order whatever their channel, so they all share one lane. */
const UNRELIABLE_LANE = -1;

interface Outgoing {
  message: Message;
  queuedAt: number;
  sequence: number;
  pieces: number;
  piecesSent: number;
  piecesAcknowledged: number;
}

export interface Piece {
  frame: Uint8Array;
  of: Outgoing;
}

export class Outbox {
  /** The lanes that have messages, in the order of their turns. */
  #lanes = new Map<number, Queue<Outgoing>>();
  #nextSequences = new Map<number, number>();
  #toResend = new Queue<Piece>();
  /** Reliable messages, from the oldest that is unacknowledged, and whoever waits for those up to each. */
  #unacknowledged = new Queue<{ outgoing: Outgoing; waiters: (() => void)[] }>();
  #lastWaiters: (() => void)[] = [];
  #reliableBytes = 0;
  #unreliableBytes = 0;
  #costPaid = 0;
  #limit = FIRST_WINDOW;

  /** The cost of the reliable messages that are unacknowledged. */
  get reliableBytes(): number {
    return this.#reliableBytes;
  }

  /** Whether a game may queue this. An unreliable message that finds no room is dropped by `push`. */
  hasRoomFor({ delivery, bytes }: Message): boolean {
    return !isReliable(delivery) || this.#reliableBytes + costOf(bytes.length) <= MOST_RELIABLE_BYTES;
  }

  push(now: number, message: Message): void {
    const cost = costOf(message.bytes.length);
    const pieces = countPieces(message.bytes.length);
    const outgoing = { message, queuedAt: now, sequence: 0, pieces, piecesSent: 0, piecesAcknowledged: 0 };
    if (isReliable(message.delivery)) {
      this.#reliableBytes += cost;
      this.#lastWaiters = [];
      this.#unacknowledged.push({ outgoing, waiters: this.#lastWaiters });
    } else {
      this.#dropStale(now);
      if (this.#unreliableBytes + cost > MOST_UNRELIABLE_BYTES) return;
      this.#unreliableBytes += cost;
    }
    const lane = laneOf(message);
    const queue = this.#lanes.get(lane) ?? new Queue();
    queue.push(outgoing);
    this.#lanes.set(lane, queue);
  }

  /** Calls back once every reliable message that has been queued so far is acknowledged. */
  whenAcknowledged(callback: () => void): void {
    if (this.#unacknowledged.first) this.#lastWaiters.push(callback);
    else callback();
  }

  raiseLimit(limit: number): void {
    this.#limit = Math.max(this.#limit, limit);
  }

  /** The next piece whose frame fits in `space`, of a split message only if `maySplit`. */
  take(now: number, space: number, maySplit: boolean): Piece | undefined {
    const again = this.#toResend.first;
    if (again) {
      if (again.frame.length > space || (again.of.pieces > 1 && !maySplit)) return undefined;
      this.#toResend.removeFirst();
      return again;
    }
    this.#dropStale(now);
    for (const [lane, queue] of this.#lanes) {
      const outgoing = queue.first;
      if (!outgoing || (outgoing.pieces > 1 && !maySplit) || !this.#fitsWindow(outgoing)) continue;
      if (outgoing.piecesSent === 0) outgoing.sequence = this.#nextSequences.get(lane) ?? 0;
      const frame = encodePiece(outgoing.message, outgoing.sequence, outgoing.piecesSent);
      // It keeps its turn for the next packet, or short messages could starve a long one.
      if (frame.length > space) return undefined;
      this.#countAsSent(lane, queue, outgoing);
      return { frame, of: outgoing };
    }
    return undefined;
  }

  acknowledge(pieces: Piece[]): void {
    for (const { of } of pieces) {
      if (++of.piecesAcknowledged === of.pieces) this.#reliableBytes -= costOf(of.message.bytes.length);
    }
    for (let oldest = this.#unacknowledged.first; oldest; oldest = this.#unacknowledged.first) {
      if (oldest.outgoing.piecesAcknowledged < oldest.outgoing.pieces) break;
      this.#unacknowledged.removeFirst();
      for (const callback of oldest.waiters) callback();
    }
  }

  /** Sends these before any others, even those that still wait from an earlier broken socket. */
  resend(pieces: Piece[]): void {
    for (const piece of [...pieces, ...this.#toResend.removeAll()]) this.#toResend.push(piece);
  }

  dropUnreliable(): void {
    this.#lanes.delete(UNRELIABLE_LANE);
    this.#unreliableBytes = 0;
  }

  #fitsWindow({ message, pieces, piecesSent }: Outgoing): boolean {
    if (piecesSent > 0 || !isReliable(message.delivery)) return true;
    const leftForOtherChannels = pieces > 1 ? WINDOW_STEP : 0;
    return this.#costPaid + costOf(message.bytes.length) + leftForOtherChannels <= this.#limit;
  }

  #countAsSent(lane: number, queue: Queue<Outgoing>, outgoing: Outgoing): void {
    const cost = costOf(outgoing.message.bytes.length);
    const isUnreliable = lane === UNRELIABLE_LANE;
    if (outgoing.piecesSent++ === 0) {
      if (!isUnreliable) this.#costPaid += cost;
      if (!isUnreliable || outgoing.pieces > 1) this.#nextSequences.set(lane, outgoing.sequence + 1);
    }
    if (outgoing.piecesSent === outgoing.pieces) {
      queue.removeFirst();
      if (isUnreliable) this.#unreliableBytes -= cost;
    }
    this.#lanes.delete(lane);
    if (queue.first) this.#lanes.set(lane, queue);
  }

  /** A message that has been begun is finished, however long that takes. */
  #dropStale(now: number): void {
    const queue = this.#lanes.get(UNRELIABLE_LANE);
    while (queue?.first?.piecesSent === 0 && now - queue.first.queuedAt >= UNRELIABLE_LIFETIME) {
      this.#unreliableBytes -= costOf(queue.first.message.bytes.length);
      queue.removeFirst();
    }
  }
}

function laneOf(message: Message): number {
  return isReliable(message.delivery) ? message.channel : UNRELIABLE_LANE;
}
