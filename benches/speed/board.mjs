// Times the board's page. Each time ends when the frame that shows the result has been drawn.
import { execFileSync } from "node:child_process";
import { open } from "../../tests/browser/open.mjs";

const [url, gstack] = process.argv.slice(2);
const { browser, page } = await open(url);
const median = (values) => Math.round(values.sort((a, b) => a - b)[values.length >> 1]);

await page.addInitScript(() => {
  window.drawn = (selector) =>
    new Promise((done) => {
      const look = () =>
        document.querySelector(selector) ? setTimeout(() => done(Date.now())) : requestAnimationFrame(look);
      requestAnimationFrame(look);
    });
  window.shown = window.drawn('[data-task="t1000"]').then((time) => time - performance.timeOrigin);
});

const loads = [];
for (let round = 0; round < 7; round++) {
  await page.reload();
  loads.push(await page.evaluate(() => window.shown));
}
console.log(`| The board shows | ${median(loads)} ms |`);

const pushes = [];
for (let task = 1001; task <= 1015; task++) {
  await page.waitForTimeout(100 + Math.random() * 50);
  await page.evaluate((selector) => {
    window.shown = window.drawn(selector);
  }, `[data-task="t${task}"]`);
  const started = Date.now();
  execFileSync(gstack, ["task", "add", "pushed", "--action", "explore"]);
  pushes.push((await page.evaluate(() => window.shown)) - started);
}
console.log(`| A new task is on the page | ${median(pushes)} ms |`);

const [opened, stall] = await page.evaluate(async () => {
  let [last, longest] = [performance.now(), 0];
  setInterval(() => {
    longest = Math.max(longest, performance.now() - last);
    last = performance.now();
  });
  const started = Date.now();
  document.querySelector('[data-task="t1"]').click();
  const opened = (await window.drawn("#card .file")) - started;
  document.querySelector("#card .file").open = true;
  await window.drawn("#card .added");
  await new Promise((done) => setTimeout(done, 1500));
  return [opened, Math.round(longest)];
});
console.log(`| A diff of 20,000 lines opens; the page's longest stall | ${opened} ms; ${stall} ms |`);
await browser.close();
