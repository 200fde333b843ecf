// Opens a page in Chromium, goes to a step by keyboard alone, opens it, and prints what happened as JSON.
// usage: visit.js PLAYWRIGHT CHROMIUM PAGE STEP
const [playwright, executablePath, file, step] = process.argv.slice(2);
const { pathToFileURL } = require("node:url");

(async () => {
  const browser = await require(playwright).chromium.launch({ executablePath, args: ["--disable-quic"] });
  const page = await browser.newPage();
  const url = pathToFileURL(file).href;
  const seen = { errors: [], requests: [] };
  page.on("console", (message) => seen.errors.push(message.text()));
  page.on("pageerror", (error) => seen.errors.push(error.message));
  page.on("dialog", (dialog) => (seen.errors.push("a dialog opened"), dialog.dismiss()));
  page.on("request", (request) => request.url() === url || request.url().startsWith("data:") || seen.requests.push(request.url()));
  await page.goto(url);

  const focused = () => page.evaluate(() => document.activeElement.querySelector(":scope > .name")?.textContent);
  for (let presses = 0; presses < 100 && (await focused()) !== step; presses++) await page.keyboard.press("Tab");
  await page.keyboard.press("Enter");
  seen.panel = await page.locator("aside:visible").innerText();
  await page.waitForFunction(() => document.activeElement.matches("aside"));
  await page.keyboard.press("Escape");
  await page.locator("aside:visible").waitFor({ state: "detached" });
  await page.waitForFunction(() => document.activeElement.matches("svg a"));
  seen.focusedAfterEscape = await focused();

  seen.backgrounds = [];
  for (const colorScheme of ["light", "dark"]) {
    await page.emulateMedia({ colorScheme });
    seen.backgrounds.push(await page.evaluate(() => getComputedStyle(document.body).backgroundColor));
  }
  console.log(JSON.stringify(seen));
  await browser.close();
})();
