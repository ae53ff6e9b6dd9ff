// The SDK moves everything and Phaser only draws, so the scene has no physics.

import Phaser from "phaser";
import { connect, type Entity, type Point, type WorldMap } from "zonecast";
import type { Game } from "./game";

/** Pixels to a millimetre. */
const SCALE = 0.032;
const LOOKS = {
  player: { colour: 0xffffff, lives: 10 },
  wolf: { colour: 0xcd853f, lives: 3 },
};
const BAR = { width: 36, height: 4 };

type Keys = Record<string, Phaser.Input.Keyboard.Key>;

const pixels = ({ x, y }: Point) => new Phaser.Math.Vector2(x * SCALE, y * SCALE);

/** An entity's body, with a nose that shows its facing, under a bar of its health. */
class Figure extends Phaser.GameObjects.Container {
  #nose;
  #health;

  constructor(scene: Phaser.Scene, readonly entity: Entity<Game>) {
    super(scene);
    const [radius, { colour }] = [entity.radius * SCALE, LOOKS[entity.kind]];
    const bar = (colour: number) =>
      scene.add.rectangle(-BAR.width / 2, -radius - 12, BAR.width, BAR.height, colour).setOrigin(0);
    this.#nose = scene.add.rectangle(0, 0, radius + 6, 6, colour).setOrigin(0, 0.5);
    this.#health = bar(0x56d364);
    this.add([this.#nose, scene.add.circle(0, 0, radius, colour), bar(0x8b1a1a), this.#health]);
    scene.add.existing(this);
  }

  sync() {
    const { kind, position, facing, state } = this.entity;
    this.copyPosition(pixels(position));
    this.#nose.rotation = facing;
    this.#health.scaleX = 1 - state.wounds / LOOKS[kind].lives;
  }
}

class Hunt extends Phaser.Scene {
  #figures = new Map<Entity<Game>, Figure>();
  #drawnMap?: WorldMap;
  #ground!: Phaser.GameObjects.Graphics;
  #status!: Phaser.GameObjects.Text;
  #keys!: Keys;

  create() {
    this.#ground = this.add.graphics();
    this.#status = this.add.text(16, 16, "", { font: "18px sans-serif" });
    this.#status.setScrollFactor(0).setDepth(1);
    this.#keys = this.input.keyboard!.addKeys("W,A,S,D") as Keys;

    const show = (entity: Entity<Game>) => this.#figures.set(entity, new Figure(this, entity));
    [world.me, ...world.entities.values()].forEach(show);
    world.on("enter", show);
    world.on("leave", (entity) => {
      this.#figures.get(entity)?.destroy();
      this.#figures.delete(entity);
    });
    this.input.on("pointerdown", ({ worldX, worldY }: Phaser.Input.Pointer) => {
      this.#fire({ x: Math.round(worldX / SCALE), y: Math.round(worldY / SCALE) });
    });
  }

  update() {
    const { W, A, S, D } = this.#keys;
    world.move({ x: Number(D.isDown) - Number(A.isDown), y: Number(S.isDown) - Number(W.isDown) });
    world.update(performance.now());

    if (world.map !== this.#drawnMap) this.#drawMap(world.map);
    this.#figures.forEach((figure) => figure.sync());
    const centre = pixels(world.me.position);
    this.cameras.main.centerOn(centre.x, centre.y);
    this.#status.text = `${world.map.name} · ${world.me.state.gold} gold · WASD walks, a click shoots`;
  }

  #fire(at: Point) {
    world.send("fire", { at: [at.x, at.y] });
    const from = world.me.position;
    const [start, end] = [from, world.raycast(from, at) ?? at].map(pixels);
    const tracer = this.add.line(0, 0, start.x, start.y, end.x, end.y, 0xffd700).setOrigin(0);
    this.tweens.add({ targets: tracer, alpha: 0, duration: 300, onComplete: () => tracer.destroy() });
  }

  #drawMap(map: WorldMap) {
    this.#drawnMap = map;
    const [min, max] = [map.min, map.max].map(pixels);
    const ground = this.#ground.clear().fillStyle(map.name === "town" ? 0x3f6b4a : 0x3d3647);
    ground.fillRect(min.x, min.y, max.x - min.x, max.y - min.y).fillStyle(0x8b8f98);
    for (const { points } of map.walls) ground.fillPoints(points.map(pixels), true);
    ground.fillStyle(0xa371f7);
    for (const { at, radius } of map.landmarks) {
      ground.fillCircle(at.x * SCALE, at.y * SCALE, radius * SCALE);
    }
  }
}

const world = await connect<Game>("ws", { newGuest: "if-unknown" });
const phaser = new Phaser.Game({
  scene: Hunt,
  backgroundColor: "#161b22",
  scale: { mode: Phaser.Scale.RESIZE },
});
Object.assign(window, { world, phaser }); // To look at in the console.
