// Messages, and the rules for sending one.

import { checkData, checkInteger, checkOptions, type Data } from "./checks.ts";

/** In the order of their numbers on the wire. */
export const DELIVERIES = ["unreliable", "newest-only", "reliable-unordered", "reliable-ordered"] as const;

export type Delivery = (typeof DELIVERIES)[number];

export const CONTROL_CHANNEL = 255;

export interface SendOptions {
  /** From 0, the default, to 254. Channels take turns, so give bulk one of its own. */
  channel?: number;
  /** `reliable-ordered` by default. */
  delivery?: Delivery;
}

export class Message {
  readonly channel: number;
  readonly delivery: Delivery;
  readonly bytes: Uint8Array;

  constructor(channel: number, delivery: Delivery, bytes: Uint8Array) {
    this.channel = channel;
    this.delivery = delivery;
    this.bytes = bytes;
  }

  /** The bytes, read as UTF-8. */
  get text(): string {
    return new TextDecoder("utf-8", { ignoreBOM: true }).decode(this.bytes);
  }
}

export function isReliable(delivery: Delivery): boolean {
  return delivery === "reliable-ordered" || delivery === "reliable-unordered";
}

export function longestMessage(delivery: Delivery): number {
  return isReliable(delivery) ? 1_048_576 : 16_384;
}

/** What a reliable message takes of the receiver's window. */
export function costOf(length: number): number {
  return length + 64;
}

/** Checks a game's message, and copies it after `header`, since the game may use its buffer again. */
export function checkMessage(data: Data, options: SendOptions, header: ArrayLike<number> = []): Message {
  checkOptions("a message's options", options, ["channel", "delivery"]);
  const { channel = 0, delivery = "reliable-ordered" } = options;
  checkInteger("a channel", channel, 0, CONTROL_CHANNEL - 1);
  if (!DELIVERIES.includes(delivery)) {
    throw new TypeError(`there is no delivery "${delivery}"; use one of ${DELIVERIES.join(", ")}`);
  }
  const body = checkData(`a message that is ${delivery}`, data, longestMessage(delivery) - header.length);
  const bytes = new Uint8Array(header.length + body.length);
  bytes.set(header);
  bytes.set(body, header.length);
  return new Message(channel, delivery, bytes);
}
