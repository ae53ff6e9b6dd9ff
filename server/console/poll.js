// Polling. Rounds never overlap, so responses come in order and a slow world is polled less often.

const INTERVAL_MS = 1000;

let isRefreshDue = false;
let wake = () => {};

/** Starts the next round as soon as the one under way has ended. */
export function refreshNow() {
  isRefreshDue = true;
  wake();
}

document.addEventListener("visibilitychange", refreshNow);

/**
 * Runs `round` about once a second while the tab is visible, until it returns false.
 * @param {() => Promise<boolean>} round
 */
export async function poll(round) {
  for (;;) {
    const began = performance.now();
    isRefreshDue = false;
    if (!document.hidden && !(await round())) return;
    if (isRefreshDue) continue;
    const tookMs = performance.now() - began;
    await new Promise((resolve) => {
      wake = () => resolve(null);
      if (!document.hidden) setTimeout(wake, Math.max(INTERVAL_MS - tookMs, INTERVAL_MS / 2));
    });
  }
}
