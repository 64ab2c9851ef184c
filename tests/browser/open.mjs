// Opens a board in headless Chromium, for the browser test and the benchmark.
import { createRequire } from "node:module";

const { chromium } = createRequire(`${process.env.REAL_TOOLS}/../`)("playwright-core");

export async function open(url) {
  const quiet = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"];
  const browser = await chromium.launch({ executablePath: process.env.CHROMIUM, args: quiet });
  const page = await browser.newPage({ viewport: { width: 1280, height: 760 } });
  const problems = [];
  page.on("pageerror", (error) => problems.push(error.message));
  page.on("console", (message) => /Content Security|Trusted/.test(message.text()) && problems.push(message.text()));
  page.on(
    "request",
    (request) => /^(data:|http:\/\/127\.0\.0\.1:)/.test(request.url()) || problems.push(request.url()),
  );
  page.setDefaultTimeout(20_000);
  await page.goto(url);
  return { browser, page, problems };
}
