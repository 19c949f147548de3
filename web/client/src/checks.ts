// Checks of what a game passes in. Each error names the argument and its rule.

import { utf8 } from "./wire/bytes.ts";

/** What can be sent. Text goes as UTF-8. */
export type Data = string | ArrayBuffer | ArrayBufferView;

export const MAX_MEMBER_ID = 2 ** 31 - 1;

export function checkInteger(what: string, value: number, least: number, most: number): number {
  if (typeof value !== "number") throw new TypeError(`${what} must be a number, and is ${kindOf(value)}`);
  if (!Number.isInteger(value) || value < least || value > most) {
    throw new RangeError(`${what} must be a whole number from ${least} to ${most}, and is ${value}`);
  }
  return value;
}

export function checkMilliseconds(what: string, value: number): number {
  const rounded = typeof value === "number" ? Math.ceil(value) : value;
  return checkInteger(`${what}, in milliseconds,`, rounded, 0, 2 ** 32 - 1);
}

export function checkBoolean(what: string, value: boolean): boolean {
  if (typeof value !== "boolean")
    throw new TypeError(`${what} must be true or false, and is ${kindOf(value)}`);
  return value;
}

export function checkText(what: string, text: string, mostBytes = Infinity): string {
  if (typeof text !== "string") throw new TypeError(`${what} must be a string, and is ${kindOf(text)}`);
  checkLength(what, utf8(text).length, mostBytes);
  return text;
}

export function checkName(what: string, name: string, mostBytes = 64): string {
  if (/\p{Cc}/u.test(checkText(what, name, mostBytes))) {
    throw new RangeError(`${what} must have no control characters`);
  }
  return name;
}

/** Checks a name, without the space and invisible characters that pasting leaves at its ends. */
export function trimName(what: string, typed: string, mostBytes = 64): string {
  const characters = [...checkText(what, typed)];
  const isBlank = (index: number) => /[\p{White_Space}\p{DI}]/u.test(characters[index] ?? "");
  const isSelector = (index: number) =>
    /[\ufe00-\ufe0f]|[\u{e0020}-\u{e01ef}]/u.test(characters[index] ?? "");
  let start = 0;
  let end = characters.length;
  while (isBlank(start)) start++;
  while (end > start && isBlank(end - 1)) end--;
  // Variation selectors and tags are invisible, but choose how the emoji before them looks.
  if (end > start && /\P{ASCII}/u.test(characters[end - 1] ?? "")) {
    while (isSelector(end)) end++;
  }
  return checkName(what, characters.slice(start, end).join(""), mostBytes);
}

/** Gives a view of the data, and not a copy. */
export function checkData(what: string, data: Data, mostBytes: number): Uint8Array {
  let bytes: Uint8Array;
  if (typeof data === "string") bytes = utf8(data);
  else if (ArrayBuffer.isView(data)) bytes = new Uint8Array(data.buffer, data.byteOffset, data.byteLength);
  else if (data instanceof ArrayBuffer) bytes = new Uint8Array(data);
  else
    throw new TypeError(`${what} must be a string, an ArrayBuffer or a typed array, and is ${kindOf(data)}`);
  checkLength(what, bytes.length, mostBytes);
  return bytes;
}

export function checkObject(what: string, value: object): void {
  if (kindOf(value) !== "an object")
    throw new TypeError(`${what} must be an object, and is ${kindOf(value)}`);
}

/** A misspelt option would otherwise be ignored, and leave a room without its password. */
export function checkOptions(what: string, options: object, known: readonly string[]): void {
  checkObject(what, options);
  const unknown = Object.keys(options).find((name) => !known.includes(name));
  if (unknown !== undefined) throw new TypeError(`${what} cannot have "${unknown}"; use ${known.join(", ")}`);
}

function checkLength(what: string, length: number, mostBytes: number): void {
  if (length > mostBytes)
    throw new RangeError(`${what} has at most ${mostBytes} bytes, and this has ${length}`);
}

function kindOf(value: unknown): string {
  if (value === null || value === undefined) return String(value);
  if (Array.isArray(value)) return "an array";
  if (value instanceof Map) return "a Map";
  return typeof value === "object" ? "an object" : `a ${typeof value}`;
}
