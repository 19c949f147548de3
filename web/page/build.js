// Bundles src/ and the client into game.js, which the server embeds.
//
// usage: node build.js [--check]    (--check writes nothing, and fails if game.js is stale)

import { readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { buildSync } from "esbuild";

const path = join(import.meta.dirname, "game.js");

const [bundle] = buildSync({
  absWorkingDir: dirname(import.meta.dirname),
  entryPoints: ["page/src/main.ts"],
  banner: {
    js: "// Generated from web/page/src and web/client/src. To change it, edit those and run `npm run page` in web/.",
  },
  bundle: true,
  format: "esm",
  target: "es2022",
  charset: "utf8",
  write: false,
}).outputFiles;

if (!process.argv.includes("--check")) {
  writeFileSync(path, bundle.text);
} else if (readFileSync(path, "utf8") !== bundle.text) {
  console.error("web/page/game.js is stale; run `npm run page` in web/, and commit the result");
  process.exitCode = 1;
}
