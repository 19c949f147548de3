// The packets that have been sent and not acknowledged, the round trip, and how much more may be sent.
//
// Nothing that has been written to TCP can be overtaken, so only a small allowance is written ahead. It grows while
// the round trip stays low, and shrinks when that shows a queue.

import { violation } from "../reason.ts";
import type { Piece } from "./outbox.ts";
import { Queue } from "./queue.ts";

const FIRST_ALLOWANCE = 8 << 10;
const LEAST_ALLOWANCE = 4 << 10;
const MOST_ALLOWANCE = 256 << 10;
/** How far messages that are not split may go past the allowance. */
const EXTRA_FOR_SHORT_MESSAGES = 8 << 10;
const MOST_QUEUE_DELAY = 50;

interface Sent {
  number: number;
  sentAt: number;
  /** 0 for a packet that only acknowledges. */
  bytes: number;
  reliablePieces: Piece[];
  /** The allowance when it was sent. */
  allowance: number;
}

export class Flight {
  #packets = new Queue<Sent>();
  #lastNumber = 0;
  #acknowledged = 0;
  #bytes = 0;
  #allowance = FIRST_ALLOWANCE;
  #roundTrip: number | undefined;
  #leastRoundTrip: number | undefined;
  #jitter = 0;
  #firstTimedNumber = 0;

  get nextNumber(): number {
    return this.#lastNumber + 1;
  }

  get acknowledged(): number {
    return this.#acknowledged;
  }

  get oldestSentAt(): number | undefined {
    return this.#packets.first?.sentAt;
  }

  get roundTrip(): number | undefined {
    return this.#roundTrip;
  }

  get leastRoundTrip(): number | undefined {
    return this.#leastRoundTrip;
  }

  get jitter(): number {
    return this.#jitter;
  }

  get maySendSplit(): boolean {
    return this.#bytes < this.#allowance;
  }

  get maySendShort(): boolean {
    return this.#bytes < this.#allowance + EXTRA_FOR_SHORT_MESSAGES;
  }

  add(now: number, bytes: number, reliablePieces: Piece[]): void {
    this.#packets.push({
      number: ++this.#lastNumber,
      sentAt: now,
      bytes,
      reliablePieces,
      allowance: this.#allowance,
    });
    this.#bytes += bytes;
  }

  /** Takes an acknowledgement of the number with these low 32 bits, and gives the pieces that it covers. */
  acknowledge(now: number, newest: number, delay: number): Piece[] {
    const number = this.#lastNumber - ((this.#lastNumber - newest) >>> 0);
    if (number < 0) throw violation("the server acknowledged a packet that was never sent");
    this.#acknowledged = Math.max(this.#acknowledged, number);
    const bytesBefore = this.#bytes;
    const pieces: Piece[] = [];
    let sample: number | undefined;
    for (let sent = this.#packets.first; sent && sent.number <= number; sent = this.#packets.first) {
      this.#packets.removeFirst();
      this.#bytes -= sent.bytes;
      pieces.push(...sent.reliablePieces);
      if (sent.number === number && number >= this.#firstTimedNumber && delay < Infinity) {
        sample = Math.max(now - sent.sentAt - delay, 0);
        // With so little in flight, a delay is the path's own. Otherwise a path that has slowed would stay throttled.
        if (sent.allowance === LEAST_ALLOWANCE) this.#leastRoundTrip = sample;
      }
    }
    if (sample !== undefined) this.measure(sample);
    if (bytesBefore > this.#allowance / 2) this.#adjustAllowance(bytesBefore - this.#bytes, sample);
    return pieces;
  }

  /** Forgets the packets that a broken socket lost, and gives their reliable pieces. The path may be new. */
  takeLost(): Piece[] {
    this.#bytes = 0;
    this.#allowance = FIRST_ALLOWANCE;
    this.#leastRoundTrip = undefined;
    return this.#packets.removeAll().flatMap((sent) => sent.reliablePieces);
  }

  /** After a stall or an outage, the packets in flight would measure that and not the path. */
  stopTimingEarlierPackets(): void {
    this.#firstTimedNumber = this.nextNumber;
  }

  measure(sample: number): void {
    const smoothed = this.#roundTrip ?? sample;
    this.#jitter += (Math.abs(sample - smoothed) - this.#jitter) / 4;
    this.#roundTrip = smoothed + (sample - smoothed) / 8;
    this.#leastRoundTrip = Math.min(this.#leastRoundTrip ?? sample, sample);
  }

  #adjustAllowance(covered: number, sample: number | undefined): void {
    if (sample === undefined) return;
    const hasQueue = sample > (this.#leastRoundTrip ?? sample) + MOST_QUEUE_DELAY;
    const allowance = this.#allowance + (hasQueue ? -covered / 2 : covered);
    this.#allowance = Math.min(Math.max(allowance, LEAST_ALLOWANCE), MOST_ALLOWANCE);
  }
}
