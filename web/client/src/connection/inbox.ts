// Puts split messages together, and gives the server more window as messages are taken.

import { costOf, isReliable, Message } from "../message.ts";
import { violation } from "../reason.ts";
import { FIRST_WINDOW, type MessageFrame, PIECE_LENGTH, WINDOW_STEP } from "../wire/frame.ts";

interface Unfinished {
  message: Message;
  nextIndex: number;
}

export class Inbox {
  #reliableByChannel = new Map<number, Unfinished>();
  #unreliable: Unfinished | undefined;
  #costBegun = 0;
  #costTaken = 0;
  #limit = FIRST_WINDOW;

  /** What a WINDOW frame should say. It rises in steps. */
  get limit(): number {
    return this.#limit;
  }

  /** Gives the message, if this frame completes one. */
  add(frame: MessageFrame): Message | undefined {
    return isReliable(frame.delivery) ? this.#addReliable(frame) : this.#addUnreliable(frame);
  }

  /** After a broken socket, the next piece of the right index may be another message's. */
  dropUnfinishedUnreliable(): void {
    this.#unreliable = undefined;
  }

  #addReliable(frame: MessageFrame): Message | undefined {
    let unfinished = this.#reliableByChannel.get(frame.channel);
    if (!unfinished) {
      this.#costBegun += costOf(lengthOf(frame));
      if (this.#costBegun > this.#limit) throw violation("the server overstepped the window");
      unfinished = begin(frame);
    }
    if (!isNextPiece(unfinished, frame)) throw violation("a reliable message's pieces are out of order");
    if (!addPiece(unfinished, frame)) {
      this.#reliableByChannel.set(frame.channel, unfinished);
      return undefined;
    }
    this.#reliableByChannel.delete(frame.channel);
    this.#costTaken += costOf(lengthOf(frame));
    if (this.#costTaken + FIRST_WINDOW >= this.#limit + WINDOW_STEP)
      this.#limit = this.#costTaken + FIRST_WINDOW;
    return unfinished.message;
  }

  #addUnreliable(frame: MessageFrame): Message | undefined {
    if (!frame.split) return new Message(frame.channel, frame.delivery, frame.bytes.slice());
    if (frame.split.index === 0) this.#unreliable = begin(frame);
    const unfinished = this.#unreliable;
    if (!unfinished || !isNextPiece(unfinished, frame) || !addPiece(unfinished, frame)) return undefined;
    this.#unreliable = undefined;
    return unfinished.message;
  }
}

function lengthOf(frame: MessageFrame): number {
  return frame.split?.length ?? frame.bytes.length;
}

function begin(frame: MessageFrame): Unfinished {
  return {
    message: new Message(frame.channel, frame.delivery, new Uint8Array(lengthOf(frame))),
    nextIndex: 0,
  };
}

function isNextPiece({ message, nextIndex }: Unfinished, frame: MessageFrame): boolean {
  const isOfSameMessage =
    message.channel === frame.channel &&
    message.delivery === frame.delivery &&
    message.bytes.length === lengthOf(frame);
  return isOfSameMessage && (frame.split?.index ?? 0) === nextIndex;
}

/** Returns whether that completes the message. */
function addPiece(unfinished: Unfinished, frame: MessageFrame): boolean {
  const offset = unfinished.nextIndex++ * PIECE_LENGTH;
  unfinished.message.bytes.set(frame.bytes, offset);
  return offset + frame.bytes.length === unfinished.message.bytes.length;
}
