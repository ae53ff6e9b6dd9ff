// Finding a way around walls with the eight directions that keys give.

/**
 * The first step, as `[x, y]` signs, of a short walk that ends within `within` of one of `goals`:
 * `[0, 0]` when there, and null if there is no way. It runs in the page, so it can use no import.
 */
export function firstStep({ goals, within }) {
  const [STEP, HALF_WIDTH, MOST_CELLS] = [1000, 400, 3000];
  const WAYS = [[1, 0], [0, 1], [-1, 0], [0, -1], [1, 1], [-1, 1], [-1, -1], [1, -1]];
  const { world } = window;
  const gap = ({ x, y }) => Math.min(...goals.map((goal) => Math.hypot(goal.x - x, goal.y - y)));
  const isClear = (from, to, [x, y]) =>
    [-1, 0, 1].every((side) => {
      const aside = (side * HALF_WIDTH) / Math.hypot(x, y);
      const shift = (point) => ({ x: point.x - y * aside, y: point.y + x * aside });
      return !world.raycast(shift(from), shift(to));
    });

  const open = [{ ...world.me.position, walked: 0, estimate: 0, first: null }];
  const seen = new Set();
  while (open.length > 0 && seen.size < MOST_CELLS) {
    const cell = open.sort((a, b) => b.estimate - a.estimate).pop();
    if (gap(cell) <= within) return cell.first ?? [0, 0];
    if (seen.has(`${cell.x} ${cell.y}`)) continue;
    seen.add(`${cell.x} ${cell.y}`);
    for (const way of WAYS) {
      const next = { x: cell.x + way[0] * STEP, y: cell.y + way[1] * STEP };
      if (seen.has(`${next.x} ${next.y}`) || !isClear(cell, next, way)) continue;
      const walked = cell.walked + Math.hypot(...way) * STEP;
      // Overrating what is left keeps the search to a narrow band.
      open.push({ ...next, walked, estimate: walked + 1.2 * gap(next), first: cell.first ?? way });
    }
  }
  return null;
}
