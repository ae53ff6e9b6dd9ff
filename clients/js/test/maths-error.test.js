// Holds the deterministic maths against floating point, within the bounds in docs/guide/maths.md. Rust
// gives the same bits, so they are its bounds too. The formulae here are not the library's.

import assert from "node:assert/strict";
import { test } from "node:test";

import { fixed, mat2, mat3, mat4, quat, shapes, vec2 } from "../zonecast.js";
import { SEED, blocks, functions } from "./support/maths.js";

const { abs, cos, hypot, max, min, sign, sin, sqrt } = Math;
const { ONE } = fixed;

/** In steps of 1/65536. Rounding alone costs 0.5. */
const boundOf = (name) => (name.startsWith("fixed.") ? 0.501 : 0.6);

const clamp = (value, least, most) => max(min(value, most), least);
const dot = (a, b) => a.reduce((sum, part, at) => sum + part * b[at], 0);
const plus = (a, b, times = 1) => a.map((part, at) => part + b[at] * times);
const minus = (a, b) => plus(a, b, -1);
const scale = (a, factor) => a.map((part) => part * factor);
const norm = (a) => sqrt(dot(a, a));
const unit = (a, otherwise = a) => (norm(a) === 0 ? otherwise : scale(a, 1 / norm(a)));
const cross = ([ax, ay, az], [bx, by, bz]) => {
  return [ay * bz - az * by, az * bx - ax * bz, ax * by - ay * bx];
};
const columns = (m) => m[0].map((_, column) => m.map((row) => row[column]));
const apply = (m, v) => m.map((row) => dot(row, v));
const NO_TURN = [0, 0, 0, 1];

function hamilton(a, b) {
  const [u, v] = [a.slice(0, 3), b.slice(0, 3)];
  return [...plus(plus(cross(u, v), v, a[3]), u, b[3]), a[3] * b[3] - dot(u, v)];
}

function turn(rotation, v) {
  const [x, y, z, w] = unit(rotation, NO_TURN);
  const twice = scale(cross([x, y, z], v), 2);
  return plus(plus(v, twice, w), cross([x, y, z], twice));
}

function slerp(from, to, t) {
  const [a, b] = [unit(from, NO_TURN), unit(to, NO_TURN)];
  const along = dot(a, b);
  if (abs(along) < 1e-12) return undefined; // Both ways are as short.
  const aside = plus(scale(b, sign(along)), a, -abs(along));
  const angle = t * Math.atan2(norm(aside), abs(along));
  return plus(scale(a, cos(angle)), unit(aside), sin(angle));
}

function determinant(m) {
  if (m.length === 1) return m[0][0];
  if (m.length === 2) return m[0][0] * m[1][1] - m[0][1] * m[1][0];
  return m[0].reduce((sum, part, column) => sum + part * cofactor(m, 0, column), 0n);
}

function cofactor(m, row, column) {
  const minor = determinant(m.toSpliced(row, 1).map((kept) => kept.toSpliced(column, 1)));
  return (row + column) % 2 === 0 ? minor : -minor;
}

/** By Cramer's rule in whole numbers, since in floating point that is worse than the library. */
function inverse(m) {
  const exact = m.map((row) => row.map((part) => BigInt(part * ONE)));
  const whole = Number(determinant(exact)) / ONE;
  const rows = m.map((row, i) => row.map((_, j) => Number(cofactor(exact, j, i)) / whole));
  const largest = max(...rows.flat().map(abs));
  if (abs(largest - 32768) < 1e-3) return undefined;
  return largest < 32768 ? rows : null;
}

const corners = ([a, b]) => [min, max].map((end) => [end(a[0], b[0]), end(a[1], b[1])]);

function rayCircle([origin, direction], [center, signed]) {
  const [radius, from, along] = [abs(signed), minus(origin, center), unit(direction)];
  if (norm(direction) === 0 || radius === 0) return null;
  const nearest = plus(from, along, -dot(from, along));
  // Where a ray grazes the circle or starts on it, the smallest error decides whether it hits.
  if (abs(norm(nearest) - radius) < 1e-5 || abs(norm(from) - radius) < 1e-9) return undefined;
  if (norm(from) < radius) return [0, origin, scale(along, -1)];
  const back = sqrt(radius ** 2 - dot(nearest, nearest));
  const distance = -dot(from, along) - back;
  if (!(distance >= 0)) return null;
  return [distance, plus(origin, along, distance), unit(plus(nearest, along, -back))];
}

function rayBox([origin, direction], box) {
  const [low, high] = corners(box);
  if (norm(direction) === 0) return null;
  const spans = [0, 1].map((axis) => {
    const ends = [low, high].map((corner) => corner[axis] - origin[axis]);
    const speed = direction[axis];
    if (speed !== 0) return ends.map((end) => end / speed).sort((a, b) => a - b);
    return ends[0] <= 0 && ends[1] >= 0 ? [-Infinity, Infinity] : [Infinity, -Infinity];
  });
  const [enter, leave] = [max(spans[0][0], spans[1][0]), min(spans[0][1], spans[1][1])];
  if (enter > leave || leave <= 0) return null;
  if (enter < 0) return [0, origin, scale(unit(direction), -1)];
  const normal = enter === spans[0][0] ? [-sign(direction[0]), 0] : [0, -sign(direction[1])];
  return [enter * norm(direction), plus(origin, direction, enter), normal];
}

function contact(normal, depth) {
  if (abs(depth * ONE - 0.5) < 1e-3) return undefined;
  return depth * ONE > 0.5 ? [normal, depth] : null;
}

function boxBox(a, b) {
  const [[aLow, aHigh], [bLow, bHigh]] = [corners(a), corners(b)];
  const [forth, back] = [minus(bHigh, aLow), minus(aHigh, bLow)];
  const ways = [forth[0], back[0], forth[1], back[1]];
  const way = ways.indexOf(min(...ways));
  return contact([[1, -1, 0, 0][way], [0, 0, 1, -1][way]], ways[way]);
}

function circleBox([center, signed], box) {
  const [[low, high], radius] = [corners(box), abs(signed)];
  const apart = center.map((part, axis) => part - clamp(part, low[axis], high[axis]));
  if (norm(apart) > 0) return contact(unit(apart), radius - norm(apart));
  return boxBox([plus(center, [1, 1], -radius), plus(center, [1, 1], radius)], box);
}

function bounce(velocity, normal, restitution) {
  return plus(velocity, unit(normal), -(1 + restitution) * min(dot(velocity, unit(normal)), 0));
}

const within = (space, formulae) => {
  return Object.entries(formulae).map(([name, formula]) => [`${space}.${name}`, formula]);
};
const vector = {
  add: plus,
  sub: minus,
  mul: scale,
  div: (a, b) => a.map((part) => part / b || 0),
  neg: (a) => scale(a, -1),
  dot,
  length: (a) => hypot(...a),
  distance: (a, b) => hypot(...minus(a, b)),
  normalize: unit,
  lerp: (a, b, t) => plus(scale(a, 1 - t), b, t),
};
const matrix = {
  mul: (a, b) => columns(columns(b).map((column) => apply(a, column))),
  transform: apply,
  transpose: columns,
  inverse,
};

/** Each gives the true result, or `undefined` where the bound makes no promise. */
const FORMULAE = new Map([
  ...within("fixed", {
    ...{ abs, min, max, clamp, sin, cos, floor: Math.floor, ceil: Math.ceil },
    ...{ tan: Math.tan, atan2: Math.atan2, exp: Math.exp },
    fromRatio: (a, b) => a / b || 0,
    add: (a, b) => a + b,
    sub: (a, b) => a - b,
    mul: (a, b) => a * b,
    div: (a, b) => a / b || 0,
    rem: (a, b) => a % b || 0,
    neg: (a) => -a,
    round: (a) => sign(a) * Math.round(abs(a)),
    lerp: (a, b, t) => a + (b - a) * t,
    sqrt: (a) => sqrt(a) || 0,
    asin: (a) => Math.asin(clamp(a, -1, 1)),
    acos: (a) => Math.acos(clamp(a, -1, 1)),
    ln: (a) => Math.log(max(a, 0)),
    pow: (a, b) => a ** b || 0,
  }),
  ...within("vec2", {
    ...vector,
    cross: (a, b) => cross([...a, 0], [...b, 0])[2],
    fromAngle: (angle) => [cos(angle), sin(angle)],
    angle: ([x, y]) => Math.atan2(y, x),
    rotate: ([x, y], angle) => plus(scale([x, y], cos(angle)), [-y, x], sin(angle)),
  }),
  ...within("vec3", { ...vector, cross }),
  ...within("mat2", { ...matrix, fromAngle: (a) => [cos(a), -sin(a), sin(a), cos(a)] }),
  ...within("mat3", {
    ...matrix,
    fromQuat: (a) => columns(mat3.IDENTITY.map((axis) => turn(a, scale(axis, 1 / ONE)))),
  }),
  ...within("mat4", {
    ...matrix,
    transform: (m, v) => apply(m, [...v, 1]).slice(0, 3),
    fromParts: (m, v) => [...m.map((row, at) => [...row, v[at]]), 0, 0, 0, 1],
  }),
  ...within("quat", {
    fromAxisAngle: (v, a) => (norm(v) ? [scale(unit(v), sin(a / 2)), cos(a / 2)] : NO_TURN),
    mul: hamilton,
    rotate: turn,
    conjugate: ([x, y, z, w]) => [-x, -y, -z, w],
    normalize: (a) => unit(a, NO_TURN),
    slerp,
  }),
  ...within("shapes", {
    ...{ rayCircle, rayBox, circleBox, boxBox, bounce },
    circleCircle: ([a, aRadius], [b, bRadius]) => {
      return contact(unit(minus(a, b), [1, 0]), abs(aRadius) + abs(bRadius) - norm(minus(a, b)));
    },
    separate: (position, [normal, depth]) => plus(position, normal, depth),
    slide: (velocity, normal) => bounce(velocity, normal, 0),
  }),
]);

/** A value in floating point, with lists in place of objects. */
function real(value) {
  if (typeof value === "number") return value / ONE;
  return (Array.isArray(value) ? value : Object.values(value)).map(real);
}

function flatten(value, into = []) {
  if (typeof value === "number") into.push(value);
  else for (const part of Array.isArray(value) ? value : Object.values(value)) flatten(part, into);
  return into;
}

// The other formulae are slow, and a fifth of the cases already has every kind of input.
const [all, some] = [blocks.flat(), blocks.slice(0, 20).flat()];

for (const { name, call, argumentsFor } of functions) {
  if (/^random\.|^fixed\.(from|to)(Int|Number)$/.test(name)) continue;
  test(`${name} is within ${boundOf(name)} of a step of floating point`, (context) => {
    const [formula, cases] = [FORMULAE.get(name), name.startsWith("fixed.") ? all : some];
    let [worst, compared] = [0, 0];
    for (const oneCase of cases) {
      const given = argumentsFor(oneCase);
      const [result, wanted] = [call(...given), formula(...given.map(real))];
      if (wanted === undefined || (wanted === null && result === null)) continue;
      const parts = flatten(result ?? []);
      const errors = flatten(wanted ?? NaN).map((part, at) => {
        return abs(clamp(part * ONE, fixed.MIN, fixed.MAX) - parts[at]);
      });
      worst = max(worst, ...errors);
      if (!(worst <= boundOf(name))) {
        assert.fail(`seed ${SEED}: ${JSON.stringify({ given, result, wanted, worst })}`);
      }
      compared++;
    }
    assert.ok(compared > cases.length / 5, `only ${compared} cases have a result`);
    context.diagnostic(`${name}: at worst ${worst.toFixed(4)} in ${compared} cases`);
  });
}

test("conversions keep the value, and halves round away from zero", () => {
  assert.deepEqual([3, -3, 40_000].map(fixed.fromInt), [3 * ONE, -3 * ONE, fixed.MAX]);
  assert.deepEqual([1.5, NaN, -Infinity].map(fixed.fromNumber), [98_304, 0, fixed.MIN]);
  assert.deepEqual([fixed.toInt(-1), fixed.toNumber(-98_304)], [-1, -1.5]);
  assert.deepEqual([fixed.mul(1, ONE / 2), fixed.mul(-1, ONE / 2), fixed.mul(-1, 1)], [1, -1, 0]);
  assert.equal(fixed.PI, fixed.fromNumber(Math.PI));
});

test("the identities change nothing", () => {
  const v = { x: 5, y: -7, z: 11 };
  assert.deepEqual(mat2.transform(mat2.IDENTITY, v), { x: 5, y: -7 });
  assert.deepEqual(mat3.transform(mat3.IDENTITY, v), v);
  assert.deepEqual(mat4.transform(mat4.IDENTITY, v), v);
  assert.deepEqual(quat.rotate(quat.IDENTITY, v), v);
});

test("a ball that is separated from a box is out of it, give or take rounding", () => {
  const { argumentsFor } = functions.find(({ name }) => name === "shapes.circleBox");
  let separated = 0;
  for (const [ball, box] of some.map(argumentsFor)) {
    const met = shapes.circleBox(ball, box);
    if (!met || vec2.length(ball.center) + met.depth >= fixed.MAX) continue;
    const left = shapes.circleBox({ ...ball, center: shapes.separate(ball.center, met) }, box);
    assert.ok((left?.depth ?? 0) <= 2 + met.depth / ONE, JSON.stringify({ ball, box, left }));
    separated++;
  }
  assert.ok(separated >= 100, `only ${separated} balls touched their box`);
});
