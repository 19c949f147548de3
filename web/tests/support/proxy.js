// A TCP proxy on loopback that can break its connections, as a bad network would.

import { once } from "node:events";
import { connect, createServer } from "node:net";

export async function startProxy(server) {
  const sockets = new Set();
  let isDown = false;
  let bytesUntilCut = Infinity;
  let cutsLeft = 0;
  let bytesBetweenCuts = Infinity;

  const cut = () => {
    for (const socket of sockets) socket.destroy();
  };

  const forward = (from, to) => {
    sockets.add(from);
    from.setNoDelay();
    from.on("error", () => {});
    from.on("close", () => {
      sockets.delete(from);
      to.end();
    });
    from.on("data", (bytes) => {
      bytesUntilCut -= bytes.length;
      if (bytesUntilCut > 0) {
        to.write(bytes);
      } else {
        // These bytes are lost, with whatever else is on its way.
        bytesUntilCut = --cutsLeft > 0 ? bytesBetweenCuts : Infinity;
        proxy.cuts++;
        cut();
      }
    });
  };

  const listener = createServer((client) => {
    if (isDown) {
      client.destroy();
      return;
    }
    const upstream = connect(Number(new URL(proxy.server.web).port), "127.0.0.1");
    forward(client, upstream);
    forward(upstream, client);
  });
  await once(listener.listen(0, "127.0.0.1"), "listening");

  const proxy = {
    /** Where new connections go. */
    server,
    web: `${new URL(server.web).protocol}//127.0.0.1:${listener.address().port}`,
    cuts: 0,
    /** Breaks every connection each time that so many bytes have passed, so many times. */
    cutEvery(bytes, times) {
      bytesUntilCut = bytesBetweenCuts = bytes;
      cutsLeft = times;
    },
    goDown() {
      isDown = true;
      cut();
    },
    comeUp() {
      isDown = false;
    },
    stop() {
      proxy.goDown();
      listener.close();
    },
  };
  return proxy;
}
