// Every test that needs a browser. Each browser has a file of its own, so that they can run side by side.

import { readFileSync } from "node:fs";
import { after, suite } from "node:test";
import { setDefaultCACertificates } from "node:tls";
import { launchBrowser, makeCertificate } from "../support/browsers.js";
import { startServer } from "../support/server.js";
import { startSite } from "../support/site.js";
import { testClient } from "./client.js";
import { testPage } from "./page.js";

export async function testBrowser(name) {
  const certificate = makeCertificate();
  setDefaultCACertificates([readFileSync(certificate.ca, "utf8")]);
  const browser = await launchBrowser(name, certificate.ca);
  const site = await startSite(certificate);
  const server = await startServer(...certificate.flags, "--web-demo", "--relay-bandwidth", "off");
  after(() => Promise.all([browser.close(), site.stop(), server.stop()]));
  suite(await browser.version(), () => {
    testClient({ name, browser, certificate, server, site });
    testPage({ browser, certificate, server });
  });
}
