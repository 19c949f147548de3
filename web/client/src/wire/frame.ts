// The frames in a Data packet.

import { DELIVERIES, type Delivery, isReliable, longestMessage, type Message } from "../message.ts";
import { NodeStrikeError, violation } from "../reason.ts";
import { Reader, shorten, Writer } from "./bytes.ts";

export const PING = 0x01;
const WINDOW = 0x03;
const CLOCK = 0x04;
const CLOSE = 0x07;
export const LEAVING = 0x08;
const MESSAGE = 0x10;

const SPLIT_BIT = 4;
const RECEIPT_BIT = 8;

const LONGEST_UNSPLIT = 1160;
export const PIECE_LENGTH = 1152;

/** Each end's limit before any WINDOW frame. */
export const FIRST_WINDOW = 2_097_152;
/** How much a receiver takes before it says so. */
export const WINDOW_STEP = 65_536;

export interface MessageFrame {
  type: "message";
  channel: number;
  delivery: Delivery;
  wantsReceipt: boolean;
  /** For a piece of a split message: the whole message's length, and which piece this is. */
  split?: { length: number; index: number };
  bytes: Uint8Array;
}

export type Frame =
  | MessageFrame
  | { type: "ping" }
  | { type: "window"; limit: number }
  | { type: "clock"; milliseconds: number }
  | { type: "close"; error: NodeStrikeError };

export function countPieces(length: number): number {
  return length <= LONGEST_UNSPLIT ? 1 : Math.ceil(length / PIECE_LENGTH);
}

export function encodeWindow(limit: number): Uint8Array {
  return new Writer().u8(WINDOW).varint(limit).finish();
}

export function encodeClose({ code, text }: NodeStrikeError): Uint8Array {
  return new Writer().u8(CLOSE).u8(code).text(shorten(text)).finish();
}

/** One piece of a message, which is all of it if it is short. */
export function encodePiece(
  { channel, delivery, bytes }: Message,
  sequence: number,
  index: number,
): Uint8Array {
  const isSplit = bytes.length > LONGEST_UNSPLIT;
  const out = new Writer().u8(MESSAGE | DELIVERIES.indexOf(delivery) | (isSplit ? SPLIT_BIT : 0)).u8(channel);
  if (isSplit || isReliable(delivery)) out.u24(sequence);
  if (!isSplit) return out.bytes(bytes).finish();
  const piece = bytes.subarray(index * PIECE_LENGTH, (index + 1) * PIECE_LENGTH);
  return out.u24(bytes.length).u16(index).put(piece).finish();
}

export function decodeFrames(bytes: Uint8Array): Frame[] {
  const from = new Reader(bytes);
  const frames: Frame[] = [];
  while (from.remaining > 0) {
    const type = from.u8();
    if (type === PING) frames.push({ type: "ping" });
    else if (type === WINDOW) frames.push({ type: "window", limit: from.varint() });
    else if (type === CLOCK) frames.push({ type: "clock", milliseconds: from.varint() / 1000 });
    else if (type === CLOSE)
      frames.push({ type: "close", error: new NodeStrikeError(from.u8(), from.text()) });
    else if ((type & 0xf0) === MESSAGE) frames.push(decodeMessage(type, from));
    else if (type !== LEAVING) throw violation(`a frame has the unknown type ${type}`);
  }
  return frames;
}

function decodeMessage(type: number, from: Reader): MessageFrame {
  const delivery = DELIVERIES[(type & 3) as 0 | 1 | 2 | 3];
  const wantsReceipt = (type & RECEIPT_BIT) !== 0;
  const isSplit = (type & SPLIT_BIT) !== 0;
  const head = { type: "message", channel: from.u8(), delivery, wantsReceipt } as const;
  // TCP keeps the order, so the sequence is not needed.
  if (isSplit || isReliable(delivery)) from.u24();
  if (!isSplit) return { ...head, bytes: from.bytes() };
  const length = from.u24();
  const index = from.u16();
  if (length <= LONGEST_UNSPLIT || length > longestMessage(delivery) || index >= countPieces(length)) {
    throw violation("a piece does not fit its message");
  }
  const bytes = from.take(Math.min(PIECE_LENGTH, length - index * PIECE_LENGTH));
  return { ...head, split: { length, index }, bytes };
}
