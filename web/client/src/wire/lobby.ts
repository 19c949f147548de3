// What rooms are found by: properties, filters and listings.

import { checkBoolean, checkInteger, checkName, checkObject, checkOptions } from "../checks.ts";
import { violation } from "../reason.ts";
import { Reader, type Writer } from "./bytes.ts";

/** A finite number, true or false, or up to 64 bytes of text. */
export type Property = string | number | boolean;

/** Up to 8, under names of up to 32 bytes. */
export type Properties = Record<string, Property>;

/** Both ends are included, and either may be left out. */
export interface PropertyRange {
  min?: number;
  max?: number;
}

/** A room passes if it meets every condition. */
export interface Filter {
  /** For each of up to 8 properties, the value that it must have, or the range that it must be in. */
  properties?: Record<string, Property | PropertyRange>;
  /** The room takes just so many members. */
  size?: number;
  /** The room is neither full nor locked. */
  joinable?: boolean;
}

/** A public room. Another player wrote its name, label and properties, so show them as text and never as HTML. */
export interface Listing {
  name: string;
  label: string;
  players: number;
  /** The most members, if the room says. */
  size: number | undefined;
  properties: Properties;
  isFull: boolean;
  isLocked: boolean;
  hasPassword: boolean;
}

export const MOST_PROPERTIES = 8;

const TEXT = 0;
const NUMBER = 1;
const BOOLEAN = 2;
const RANGE = 3;

export function writeProperties(out: Writer, properties: Properties): Writer {
  return writeNamed(out, "a room's properties", properties, writeValue);
}

export function writeFilter(out: Writer, filter: Filter): Writer {
  checkOptions("a filter", filter, ["properties", "size", "joinable"]);
  const { properties = {}, size, joinable = false } = filter;
  out.u8((checkBoolean("joinable", joinable) ? 1 : 0) | (size === undefined ? 0 : 2));
  if (size !== undefined) out.u32(checkInteger("a filter's size", size, 1, 2 ** 32 - 1));
  return writeNamed(out, "a filter's properties", properties, writeCondition);
}

function writeNamed<Value>(
  out: Writer,
  what: string,
  values: Record<string, Value>,
  write: (out: Writer, name: string, value: Value) => void,
): Writer {
  checkObject(what, values);
  const entries = Object.entries(values);
  if (entries.length > MOST_PROPERTIES) {
    throw new RangeError(`${what} are at most ${MOST_PROPERTIES}, and these are ${entries.length}`);
  }
  out.u8(entries.length);
  for (const [name, value] of entries) {
    if (name === "") throw new RangeError("a property needs a name");
    write(out.text(checkName("a property's name", name, 32)), name, value);
  }
  return out;
}

function writeValue(out: Writer, name: string, value: Property): void {
  if (typeof value === "string") out.u8(TEXT).text(checkName(`the property "${name}"`, value));
  else if (typeof value === "boolean") out.u8(BOOLEAN).u8(Number(value));
  else if (Number.isFinite(value)) out.u8(NUMBER).f64(value);
  else throw new TypeError(`the property "${name}" must be a string, a finite number, true or false`);
}

function writeCondition(out: Writer, name: string, condition: Property | PropertyRange): void {
  if (typeof condition !== "object") {
    writeValue(out, name, condition);
    return;
  }
  checkOptions(`the range of "${name}"`, condition, ["min", "max"]);
  const { min = -Infinity, max = Infinity } = condition;
  const areNumbers = typeof min === "number" && typeof max === "number";
  if (!(areNumbers && min <= max && min < Infinity && max > -Infinity)) {
    throw new RangeError(`the range of "${name}" has no number in it; give a min that is at most its max`);
  }
  out.u8(RANGE).f64(min).f64(max);
}

export function readProperties(from: Reader): Properties {
  // Unlike assignment, this treats a property that is named `__proto__` as any other.
  return Object.fromEntries(Array.from({ length: from.u8() }, () => [from.text(), readValue(from)]));
}

function readValue(from: Reader): Property {
  const kind = from.u8();
  if (kind === TEXT) return from.text();
  if (kind === NUMBER) return from.f64();
  if (kind === BOOLEAN) return from.u8() !== 0;
  throw violation("a property is of an unknown kind");
}

export function readListings(from: Reader): Listing[] {
  const readHead = () => ({ name: from.text(), players: from.u32(), label: from.text() });
  const heads = Array.from({ length: from.u16() }, readHead);
  const hasDetails = from.remaining > 0;
  return heads.map((head) => {
    const details = new Reader(hasDetails ? from.bytes() : new Uint8Array(6));
    const size = details.u32() || undefined;
    const flags = details.u8();
    return {
      ...head,
      size,
      properties: readProperties(details),
      isFull: size !== undefined && head.players >= size,
      isLocked: (flags & 1) !== 0,
      hasPassword: (flags & 2) !== 0,
    };
  });
}
