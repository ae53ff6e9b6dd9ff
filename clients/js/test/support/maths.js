// Seeded inputs for each function of the deterministic maths, and digests of its results.
// `protocol/examples/vectors/maths.rs` makes the same.

import * as sdk from "../../zonecast.js";

const { checksum, fixed, random } = sdk;

export const SEED = Number(process.env.ZONECAST_TEST_SEED ?? 1);
export const CASES_PER_BLOCK = 1000;
const BLOCKS = 100;
const NAMED_PER_BLOCK = 4;
const EDGES = [0, 1, 0x8000, 0x10000, 0x20000, 11863283, 102944, 205887, 0x7fff0000, fixed.MAX];

function makeCase(state) {
  const style = random.next(state);
  return new Int32Array(32).map(() => {
    const word = random.next(state) | 0;
    const pick = random.next(state);
    if (style % 8 === 0 && pick % 2 === 0) {
      const edge = EDGES[(pick >>> 8) % EDGES.length];
      return Math.min((word < 0 ? -edge : edge) + ((word & 0xffff) % 3) - 1, fixed.MAX);
    }
    if (style % 8 === 1) return (word >> 29) << 15;
    if (style % 8 === 2) return word >> 13;
    return word >> (((style % 8 === 3 || style % 8 === 4 ? style : pick) >>> 8) % 32);
  });
}

const cases = random.create([SEED]);
export const blocks = Array.from({ length: BLOCKS }, () => {
  return Array.from({ length: CASES_PER_BLOCK }, () => makeCase(cases));
});

// Each of these takes one argument from the numbers of the current case.
let [numbers, taken] = [blocks[0][0], 0];
const n = () => numbers[taken++];
const v2 = () => ({ x: n(), y: n() });
const v3 = () => ({ x: n(), y: n(), z: n() });
const q = () => ({ x: n(), y: n(), z: n(), w: n() });
const four = (part) => [part(), part(), part(), part()];
const m2 = () => [0, 1].map(() => [n(), n()]);
const m3 = () => [0, 1, 2].map(() => [n(), n(), n()]);
const m4 = () => four(() => four(n));
const ray = () => ({ origin: v2(), direction: v2() });
const circle = () => ({ center: v2(), radius: n() });
const box = () => ({ min: v2(), max: v2() });
const contact = () => ({ normal: v2(), depth: n() });
const generator = () => four(() => n() >>> 0);

const each = (names, takers) => Object.fromEntries(names.split(" ").map((name) => [name, takers]));
const vector = (v) => ({
  ...each("neg length normalize", [v]),
  ...each("add sub dot cross distance", [v, v]),
  ...each("mul div", [v, n]),
  lerp: [v, v, n],
});
const matrix = (m, v) => ({ mul: [m, m], transform: [m, v], transpose: [m], inverse: [m] });

const ARGUMENTS = {
  fixed: {
    ...each("fromInt toInt toNumber neg abs floor ceil round", [n]),
    ...each("sqrt sin cos tan asin acos exp ln", [n]),
    ...each("fromRatio add sub mul div rem min max atan2 pow", [n, n]),
    ...each("clamp lerp", [n, n, n]),
    fromNumber: [() => n() / n()],
  },
  vec2: { ...vector(v2), fromAngle: [n], angle: [v2], rotate: [v2, n] },
  vec3: vector(v3),
  mat2: { ...matrix(m2, v2), fromAngle: [n] },
  mat3: { ...matrix(m3, v3), fromQuat: [q] },
  mat4: { ...matrix(m4, v3), fromParts: [m3, v3] },
  quat: {
    ...each("conjugate normalize", [q]),
    fromAxisAngle: [v3, n],
    mul: [q, q],
    rotate: [q, v3],
    slerp: [q, q, n],
  },
  shapes: {
    rayCircle: [ray, circle],
    rayBox: [ray, box],
    circleCircle: [circle, circle],
    circleBox: [circle, box],
    boxBox: [box, box],
    separate: [v2, contact],
    slide: [v2, v2],
    bounce: [v2, v2, n],
  },
  random: {
    create: [() => [n(), n()]],
    next: [generator],
    range: [generator, n, n],
    chance: [generator, () => n() & 127],
  },
};

/** Every function that the namespaces export, so that none can be left out of a test. */
export const functions = Object.keys(ARGUMENTS).flatMap((space) => {
  const exported = Object.entries(sdk[space]).filter(([, value]) => typeof value === "function");
  return exported.map(([name, call]) => ({
    name: `${space}.${name}`,
    call,
    argumentsFor(oneCase) {
      numbers = oneCase;
      taken = 0;
      return ARGUMENTS[space][name].map((take) => take());
    },
  }));
});

function fold(digest, value) {
  if (typeof value === "number") {
    const isWord = Object.is(value, value | 0) || Object.is(value, value >>> 0);
    if (!isWord) throw new Error(`${Object.is(value, -0) ? "-0" : value} is not a 32-bit integer`);
    const mixed = Math.imul(digest ^ value, 0x9e3779b1);
    return (mixed << 13) | (mixed >>> 19);
  }
  if (value === null) return fold(digest, -1);
  for (const part of Array.isArray(value) ? value : Object.values(value)) {
    digest = fold(digest, part);
  }
  return digest;
}

function digestsOf(resultFor) {
  return blocks.map((block) => {
    let digest = 1;
    for (let at = 0; at < block.length; at++) {
      const result = resultFor(block[at]);
      digest = fold(digest, result);
      if (at < NAMED_PER_BLOCK) digest = fold(digest, checksum(result));
    }
    return digest >>> 0;
  });
}

const float = new DataView(new ArrayBuffer(8));

export function digests({ name, call, argumentsFor }) {
  const isDraw = name.startsWith("random.") && name !== "random.create";
  return digestsOf((oneCase) => {
    const given = argumentsFor(oneCase);
    const result = call(...given);
    if (isDraw) return [result >>> 0, ...given[0]];
    if (name !== "fixed.toNumber") return result;
    float.setFloat64(0, result);
    return [float.getUint32(0), float.getUint32(4)];
  });
}

function list(state, part) {
  const pick = random.next(state);
  const length = pick % 64 === 0 ? [15, 16, 17, 31, 32, 33, 255, 256][(pick >>> 6) % 8] : pick % 4;
  return Array.from({ length }, (_, at) => part(at));
}

function text(state) {
  const letters = ["a", "b", "Z", "7", "_", "é", "\uffee", "🦊"];
  const choice = random.chance(state, 80) ? 5 : 8;
  return list(state, () => letters[random.next(state) % choice]).join("");
}

function whole(state) {
  const power = 1n << BigInt(random.next(state) % 63);
  const value = (random.chance(state, 50) ? power : -power) + BigInt(random.range(state, -1, 1));
  return value >= -(2n ** 53n) && value <= 2n ** 53n ? Number(value) : value;
}

function data(state, depthLeft) {
  const inner = () => data(state, depthLeft - 1);
  switch (random.next(state) % (depthLeft === 0 ? 6 : 10)) {
    case 0:
      return null;
    case 1:
      return random.chance(state, 50);
    case 2:
      return whole(state);
    case 3:
      return Number(whole(state)) / 4;
    case 4:
      return text(state);
    case 5:
      return Uint8Array.from(list(state, (at) => at));
    case 6:
      return list(state, inner);
    case 7:
      return new Map(list(state, (at) => [random.range(state, -40, 40) * 256 + at, inner()]));
    default:
      return Object.fromEntries(list(state, (at) => [`${text(state)}.${at}`, inner()]));
  }
}

export function checksumDigests() {
  const state = random.create([SEED, 1]);
  return digestsOf(() => checksum(data(state, 2)));
}
