import { testBrowser } from "./suite.js";

await testBrowser("Chromium");
