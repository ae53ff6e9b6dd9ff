// Lengths are whole millimetres, and times are milliseconds.

/** A place or a direction: x and y. */
export type Point = [number, number];
/** An entity's id. */
export type Id = number;
/** A step of the world. Ticks stand still while the world is down. */
export type Tick = number;
/** Some players: a name, the id of an entity that stands for them, or what `ctx.party` gives. */
export type Group = string | Id | bigint;

/** That many metres, as a length. */
export const metres = (count: number): number => Math.round(count * 1000);

/** That many seconds, as a time. */
export const seconds = (count: number): number => Math.round(count * 1000);

export const add = (a: Point, b: Point): Point => [a[0] + b[0], a[1] + b[1]];

/** The direction from `b` to `a`. */
export const subtract = (a: Point, b: Point): Point => [a[0] - b[0], a[1] - b[1]];

/** It is rounded to whole millimetres. */
export const scale = (a: Point, factor: number): Point => [Math.round(a[0] * factor), Math.round(a[1] * factor)];

export const distance = (a: Point, b: Point): number => Math.hypot(a[0] - b[0], a[1] - b[1]);
