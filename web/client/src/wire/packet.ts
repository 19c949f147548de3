// Packets, of which each WebSocket message is one.

import { violation } from "../reason.ts";
import { Reader, Writer } from "./bytes.ts";

const VERSION = 1;

const HELLO = 0x90;
const ACCEPT = 0x91;
const DATA = 0x92;
const RESUME = 0x93;
const RESUMED = 0x94;
const UNKNOWN = 0x95;
const REFUSAL = 0x96;

/** The most bytes of frames in a packet. */
export const MAX_FRAMES = 1168;

const DELAY_UNIT = 0.016;
const DELAY_TOO_LONG = 0xffff;

export interface Accept {
  type: "accept";
  session: Uint8Array;
  timeout: number;
  run: number;
  serverKey: Uint8Array;
}

export interface DataPacket {
  type: "data";
  number: number;
  newest: number;
  /** In milliseconds, or infinite if it is too long to say. */
  delay: number;
  frames: Uint8Array;
}

export type Packet =
  | Accept
  | DataPacket
  | { type: "resumed"; newest: number }
  | { type: "unknown"; run: number }
  | { type: "refusal"; code: number };

export function encodeHello(clientId: Uint8Array, timeout: number, enter: Uint8Array) {
  return new Writer().u8(HELLO).u8(VERSION).put(clientId).u32(timeout).bytes(enter).finish();
}

export function encodeResume(session: Uint8Array, newest: number) {
  return new Writer().u8(RESUME).u8(VERSION).put(session).u32(newest).finish();
}

export function encodeData({ number, newest, delay, frames }: Omit<DataPacket, "type">) {
  const units = Math.min(Math.floor(delay / DELAY_UNIT), DELAY_TOO_LONG);
  return new Writer().u8(DATA).u32(number).u32(newest).u16(units).put(frames).finish();
}

export function decodePacket(bytes: Uint8Array): Packet {
  const from = new Reader(bytes);
  switch (bytes.length > 0 && from.u8()) {
    case ACCEPT:
      return {
        type: "accept",
        session: from.take(21),
        timeout: from.u32(),
        run: from.u32(),
        serverKey: from.take(32),
      };
    case DATA:
      return decodeData(from);
    case RESUMED:
      return { type: "resumed", newest: from.u32() };
    case UNKNOWN:
      return { type: "unknown", run: from.u32() };
    case REFUSAL:
      return { type: "refusal", code: from.u8() };
    default:
      throw violation("a WebSocket message is not one of NodeStrike's packets");
  }
}

function decodeData(from: Reader): DataPacket {
  const number = from.u32();
  const newest = from.u32();
  const units = from.u16();
  if (from.remaining > MAX_FRAMES) throw violation("a packet is too long");
  const delay = units === DELAY_TOO_LONG ? Infinity : units * DELAY_UNIT;
  return { type: "data", number, newest, delay, frames: from.rest() };
}
