// Castaway: gather by day, and build before the wolves come out.

import { Response } from "zonecast/rules";
import { Fire, Wall } from "./buildings.ts";
import { Clan, Clans } from "./clans.ts";
import { Island, Plant } from "./island.ts";
import { game } from "./messages.ts";
import { Player } from "./player.ts";
import { Den, Wolf } from "./wolves.ts";

export default game({
  name: "castaway",
  player: Player,
  kinds: [Plant, Den, Wolf, Wall, Fire, Clan, Clans, Island],
  maps: ["island.tmx"],
  tiles: { rock: "wall", water: { speed: 40 }, dirt: "floor", plank: "floor" },
  showAreas: ["region"],
  rankings: ["score"],
  routes: { "/leaderboard": (_request, world) => Response.json(world.ranking("score", 0, 100)) },
});
