// A relay on Colyseus, made as cheap as its API allows. Each member's bytes go to the rest of its room of four.
//
// usage: relay PORT CERTIFICATE KEY

import { readFileSync } from "node:fs";
import { createServer } from "node:https";
import { Room, Server } from "@colyseus/core";
import { WebSocketTransport } from "@colyseus/ws-transport";

/** A number takes one byte, where a name would be encoded and decoded for each message. */
const MESSAGE_TYPE = 0;

class Relay extends Room {
  override maxClients = 4;

  // There is no state, so a patch only ticks the room's clock. With `null`, Colyseus would do that 60 times a second.
  override patchRate = 60_000;

  override onCreate() {
    // The bytes are neither decoded nor given a sender, and are encoded once for all three receivers.
    this.onMessageBytes(MESSAGE_TYPE, (sender, bytes) => {
      this.broadcastBytes(MESSAGE_TYPE, bytes, { except: sender });
    });
  }
}

const [port, certificate, key] = process.argv.slice(2);
if (!port || !certificate || !key) {
  throw new Error("usage: relay PORT CERTIFICATE KEY");
}

const transport = new WebSocketTransport({
  server: createServer({ cert: readFileSync(certificate), key: readFileSync(key) }),
  perMessageDeflate: false,
  // Pings would cost CPU, and when the core is full, their late answers would have members thrown out.
  pingInterval: 0,
});
const server = new Server({ transport, greet: false, gracefullyShutdown: false });
server.define("relay", Relay);
await server.listen(Number(port), "127.0.0.1");
