// The numbers of the demo's rules that the page needs in order to show an action before the server
// has answered, in metres. The server decides; a mismatch here only makes the picture wrong. Its
// cooldowns are a little shorter than these, so that jitter gets no honest player refused.

/** Raise it, and `Game::oldest_client`, when an open page could no longer play by the rules. */
export const CLIENT_VERSION = 1;
export const PLAYER_HP = 100;
export const BAG_SLOTS = 12;
export const RESPAWN_MS = 3000;
export const SHOT = { range: 30, cooldownMs: 300 };
export const BOLT = { range: 24, speed: 18, cooldownMs: 2000 };
export const NOVA = { radius: 5, windUpMs: 600, cooldownMs: 5000 };
export const DASH = { speed: 15, cooldownMs: 1500 };
export const FENCE = { range: 5, hp: 100 };
