// All that the client needs from a browser or Node, so that tests can replace it.

export type Cancel = () => void;

export interface Socket {
  send(packet: Uint8Array<ArrayBuffer>): void;
  /** Sends what has been written, and then closes. The handler is told nothing more. */
  close(): void;
}

export interface SocketHandler {
  opened(): void;
  /** A text message comes as an empty packet, which is as wrong. */
  received(packet: Uint8Array): void;
  broke(): void;
}

export interface Platform {
  /** Milliseconds, on a clock that never goes back. */
  now(): number;
  after(milliseconds: number, callback: () => void): Cancel;
  /** Runs once the code that is running has finished. A hidden tab does not delay this. */
  soon(callback: () => void): void;
  randomBytes(length: number): Uint8Array;
  openSocket(address: string, handler: SocketHandler): Socket;
  onPageHide(callback: () => void): Cancel;
}

/** `setTimeout` takes anything longer for 0. */
const LONGEST_TIMER = 2 ** 31 - 1;

export const systemPlatform: Platform = {
  now: () => performance.now(),

  after(milliseconds, callback) {
    const timer = setTimeout(callback, Math.min(Math.max(Math.ceil(milliseconds), 0), LONGEST_TIMER));
    return () => clearTimeout(timer);
  },

  soon: (callback) => queueMicrotask(callback),

  randomBytes: (length) => crypto.getRandomValues(new Uint8Array(length)),

  openSocket(address, handler) {
    const socket = new WebSocket(address);
    const close = () => {
      socket.onopen = socket.onmessage = socket.onclose = socket.onerror = null;
      socket.close();
    };
    socket.binaryType = "arraybuffer";
    socket.onopen = () => handler.opened();
    socket.onmessage = ({ data }) => handler.received(new Uint8Array(typeof data === "string" ? [] : data));
    // Node 22 sends no `close` after the `error` of a socket that never opened.
    socket.onclose = socket.onerror = () => {
      close();
      handler.broke();
    };
    const send = (packet: Uint8Array<ArrayBuffer>) => {
      if (socket.readyState === WebSocket.OPEN) socket.send(packet);
    };
    return { send, close };
  },

  onPageHide(callback) {
    globalThis.addEventListener?.("pagehide", callback);
    return () => globalThis.removeEventListener?.("pagehide", callback);
  },
};
