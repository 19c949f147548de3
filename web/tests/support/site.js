// A game's own site, on another origin than the server's. It serves an empty page, the client and the exchanges.

import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:https";
import { join } from "node:path";
import { buildSync } from "esbuild";

function bundle(path) {
  const entryPoints = [join(import.meta.dirname, path)];
  return buildSync({ entryPoints, bundle: true, format: "esm", target: "es2022", write: false })
    .outputFiles[0].text;
}

export async function startSite(certificate) {
  const scripts = {
    "/nodestrike.js": bundle("../../client/src/index.ts"),
    "/exchanges.js": bundle("exchanges.js"),
  };
  const tls = { cert: readFileSync(certificate.cert), key: readFileSync(certificate.key) };
  const listener = createServer(tls, ({ url }, response) => {
    response.setHeader("Content-Type", url in scripts ? "text/javascript" : "text/html");
    response.end(scripts[url] ?? "<!doctype html><title>A game</title>");
  });
  await once(listener.listen(0, "127.0.0.1"), "listening");
  return {
    origin: `https://127.0.0.1:${listener.address().port}`,
    stop() {
      listener.close();
      listener.closeAllConnections();
    },
  };
}
