// Link's types: little-endian numbers, varints, and byte strings with a length.

import { violation } from "../reason.ts";

const encoder = new TextEncoder();
const decoder = new TextDecoder("utf-8", { ignoreBOM: true });

export function utf8(text: string): Uint8Array {
  return encoder.encode(text);
}

/** As much of the text as fits, cut between characters. */
export function cutText(text: string, mostBytes: number): string {
  return text.slice(0, encoder.encodeInto(text, new Uint8Array(mostBytes)).read);
}

/** Fits a text in a reason, and shows where it was cut. */
export function shorten(text: string): string {
  return utf8(text).length <= 255 ? text : `${cutText(text, 252)}…`;
}

/** Reading past the end throws a `protocol_violation`. */
export class Reader {
  #bytes: Uint8Array;
  #offset = 0;

  constructor(bytes: Uint8Array) {
    this.#bytes = bytes;
  }

  get remaining(): number {
    return this.#bytes.length - this.#offset;
  }

  take(length: number): Uint8Array {
    if (length > this.remaining) throw violation("a field is cut short");
    this.#offset += length;
    return this.#bytes.subarray(this.#offset - length, this.#offset);
  }

  rest(): Uint8Array {
    return this.take(this.remaining);
  }

  u8(): number {
    return this.#unsigned(1);
  }

  u16(): number {
    return this.#unsigned(2);
  }

  u24(): number {
    return this.#unsigned(3);
  }

  u32(): number {
    return this.#unsigned(4);
  }

  f64(): number {
    const bytes = this.take(8);
    return new DataView(bytes.buffer, bytes.byteOffset).getFloat64(0, true);
  }

  varint(): number {
    let value = 0;
    for (let index = 0; index < 8; index++) {
      const byte = this.u8();
      value += (byte % 128) * 128 ** index;
      if (byte < 128) return value;
    }
    throw violation("a varint has over 8 bytes");
  }

  bytes(): Uint8Array {
    return this.take(this.varint());
  }

  /** Its length is a varint before it, unless that is given. */
  text(length = this.varint()): string {
    return decoder.decode(this.take(length));
  }

  #unsigned(length: number): number {
    return this.take(length).reduceRight((value, byte) => value * 256 + byte, 0);
  }
}

export class Writer {
  #buffer = new Uint8Array(64);
  #length = 0;

  get length(): number {
    return this.#length;
  }

  put(bytes: ArrayLike<number>): this {
    const end = this.#length + bytes.length;
    if (end > this.#buffer.length) {
      const larger = new Uint8Array(Math.max(end, 2 * this.#buffer.length));
      larger.set(this.#buffer);
      this.#buffer = larger;
    }
    this.#buffer.set(bytes, this.#length);
    this.#length = end;
    return this;
  }

  // Each of these keeps the low bits of a number that is too large.

  u8(value: number): this {
    return this.put([value]);
  }

  u16(value: number): this {
    return this.put([value, value >>> 8]);
  }

  u24(value: number): this {
    return this.put([value, value >>> 8, value >>> 16]);
  }

  u32(value: number): this {
    return this.put([value, value >>> 8, value >>> 16, value >>> 24]);
  }

  f64(value: number): this {
    const view = new DataView(new ArrayBuffer(8));
    view.setFloat64(0, value, true);
    return this.put(new Uint8Array(view.buffer));
  }

  varint(value: number): this {
    return value < 128 ? this.u8(value) : this.u8(128 + (value % 128)).varint(Math.floor(value / 128));
  }

  bytes(bytes: Uint8Array): this {
    return this.varint(bytes.length).put(bytes);
  }

  text(text: string): this {
    return this.bytes(utf8(text));
  }

  finish(): Uint8Array<ArrayBuffer> {
    return this.#buffer.subarray(0, this.#length);
  }
}
