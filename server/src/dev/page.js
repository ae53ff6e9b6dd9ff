// `zonecast dev` adds this to a game's page. It shows the last mistakes, and reloads the page once that has changed.

export {};

const POLL_MS = 250;

const own = new URL(import.meta.url);
const panel = document.createElement("pre");
panel.id = "zonecast-problem";
panel.title = "Click to hide";
panel.setAttribute("role", "alert");
panel.style.cssText = `position: fixed; inset: auto 12px 12px; z-index: 2147483647; max-height: 50vh; overflow: auto;
  margin: 0; padding: 14px 18px; border-left: 5px solid #ff5c5c; border-radius: 6px; background: #1d1114f2;
  color: #ffdcdc; font: 14px/1.5 ui-monospace, monospace; white-space: pre-wrap; box-shadow: 0 4px 24px #0008`;
panel.addEventListener("click", () => getSelection()?.isCollapsed && panel.remove());

let shown = "";

async function poll() {
  const response = await fetch(new URL("zonecast-dev.json", own), { cache: "no-cache" });
  /** @type {{version: string, problem: string}} */
  const { version, problem } = await response.json();
  if (`?${version}` !== own.search) location.reload();
  if (problem === shown) return;
  panel.textContent = shown = problem;
  if (problem === "") panel.remove();
  else document.body.append(panel);
}

for (;;) {
  // It fails while `dev` is not running, and then asks less often.
  const wait = await poll().then(() => POLL_MS, () => 8 * POLL_MS);
  await new Promise((resolve) => setTimeout(resolve, wait));
}
