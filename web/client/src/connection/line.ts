// Keeps a socket open to one address. When one breaks, it opens another and greets the server again.

import type { Cancel, Platform, Socket } from "../platform.ts";

const FIRST_RETRY = 250;
const LONGEST_RETRY = 2000;
const LONGEST_WAIT_FOR_LAST_ANSWER = 3000;

export interface LineHandler {
  /** The first packet on a new socket. */
  greeting(): Uint8Array<ArrayBuffer>;
  received(packet: Uint8Array): void;
  broke(): void;
  /** The browser will not even try this address. */
  forbidden(why: string): void;
}

export class Line {
  #platform: Platform;
  #address: string;
  #handler: LineHandler;
  #socket: Socket | undefined;
  #isGreeted = false;
  #isAnswered = false;
  /** What to send when the answer comes, on a line that is closing. */
  #lastPacket: Uint8Array<ArrayBuffer> | undefined;
  #activeAt = 0;
  #greetedAt = 0;
  #retryDelay = FIRST_RETRY;
  #cancelTimer: Cancel | undefined;

  constructor(platform: Platform, address: string, handler: LineHandler) {
    this.#platform = platform;
    this.#address = address;
    this.#handler = handler;
  }

  /** Whether the server has answered this socket's greeting, so that Data may flow. */
  get isAnswered(): boolean {
    return this.#isAnswered;
  }

  /** Since when the socket has brought nothing. It is infinite between sockets. */
  get silentSince(): number {
    return this.#socket ? this.#activeAt : Infinity;
  }

  get greetedAt(): number {
    return this.#greetedAt;
  }

  open(): void {
    this.#activeAt = this.#platform.now();
    try {
      this.#socket = this.#platform.openSocket(this.#address, {
        opened: () => {
          this.#activeAt = this.#greetedAt = this.#platform.now();
          this.#isGreeted = true;
          this.send(this.#handler.greeting());
        },
        received: (packet) => {
          this.#activeAt = this.#platform.now();
          if (this.#lastPacket) {
            this.send(this.#lastPacket);
            this.#dropSocket();
          } else {
            this.#handler.received(packet);
          }
        },
        broke: () => {
          this.replaceSocket();
          this.#handler.broke();
        },
      });
    } catch (error) {
      this.#platform.soon(() =>
        this.#handler.forbidden(error instanceof Error ? error.message : String(error)),
      );
    }
  }

  markAnswered(): void {
    this.#isAnswered = true;
  }

  send(packet: Uint8Array<ArrayBuffer>): void {
    this.#socket?.send(packet);
  }

  /** Replaces a socket that has worked for a while at once, and waits longer after each that has not. */
  replaceSocket(): void {
    const hasWorked = this.#isAnswered && this.#platform.now() - this.#greetedAt >= FIRST_RETRY;
    this.#dropSocket();
    if (this.#lastPacket) return;
    if (hasWorked) {
      this.#retryDelay = FIRST_RETRY;
      this.open();
    } else {
      this.#cancelTimer = this.#platform.after(this.#retryDelay, () => this.open());
      this.#retryDelay = Math.min(2 * this.#retryDelay, LONGEST_RETRY);
    }
  }

  /** If the greeting has gone out, `close` leaves the socket open for the answer, and then this packet. */
  closeAfterAnswer(lastPacket: Uint8Array<ArrayBuffer> | undefined): void {
    if (!this.#isGreeted) return;
    this.#lastPacket = lastPacket;
    this.#cancelTimer = this.#platform.after(LONGEST_WAIT_FOR_LAST_ANSWER, () => this.#dropSocket());
  }

  close(): void {
    if (!this.#lastPacket) this.#dropSocket();
  }

  #dropSocket(): void {
    this.#cancelTimer?.();
    this.#socket?.close();
    this.#socket = undefined;
    this.#isGreeted = false;
    this.#isAnswered = false;
  }
}
