//! For each function of the deterministic maths, a digest of its results on each block of seeded
//! inputs. `clients/js/test/support/maths.js` makes the same inputs and digests.

use std::collections::BTreeMap;

use serde::{Serialize, Serializer};
use zonecast_maths::Random;
use zonecast_maths::fixed::shapes::{self, Aabb, Circle, Contact, Hit, Ray};
use zonecast_maths::fixed::{Fixed, Mat2, Mat3, Mat4, Quat, Vec2, Vec3};
use zonecast_protocol::checksum::checksum;

const BLOCKS: usize = 100;
const CASES_PER_BLOCK: usize = 1_000;

/// The first results of a block also add their checksums, which compares the names of their fields.
const NAMED_PER_BLOCK: usize = 4;

/// Enough numbers for any function's arguments.
type Case = [i32; 32];

/// Zero, one step, a half, 1, 2, the root of the highest number, π/2, π, and the range's ends.
const EDGES: [i32; 10] =
    [0, 1, 0x8000, 0x1_0000, 0x2_0000, 11_863_283, 102_944, 205_887, 0x7fff_0000, i32::MAX];

fn case(random: &mut Random) -> Case {
    let style = random.next_u32();
    std::array::from_fn(|_| {
        let (word, pick) = (random.next_u32() as i32, random.next_u32());
        match style % 8 {
            0 if pick & 1 == 0 => {
                let edge = EDGES[(pick >> 8) as usize % EDGES.len()];
                if word < 0 { -edge } else { edge }.saturating_add((word & 0xffff) % 3 - 1)
            }
            // Small halves, which give ties, touching shapes and singular matrices.
            1 => (word >> 29) << 15,
            2 => word >> 13,
            3 | 4 => word >> ((style >> 8) % 32),
            _ => word >> ((pick >> 8) % 32),
        }
    })
}

/// The numbers of a case that no argument has taken yet.
type Numbers<'a> = std::slice::Iter<'a, i32>;

trait Input {
    fn take(numbers: &mut Numbers) -> Self;
}

trait Output: Serialize {
    fn fold(&self, digest: &mut u32);
}

impl Input for i32 {
    fn take(numbers: &mut Numbers) -> i32 {
        *numbers.next().expect("a case is long enough")
    }
}

impl Output for i32 {
    fn fold(&self, digest: &mut u32) {
        *digest = (*digest ^ *self as u32).wrapping_mul(0x9e37_79b1).rotate_left(13);
    }
}

impl Output for u32 {
    fn fold(&self, digest: &mut u32) {
        (*self as i32).fold(digest);
    }
}

impl Input for Fixed {
    fn take(numbers: &mut Numbers) -> Fixed {
        Fixed::from_raw(i32::take(numbers))
    }
}

impl Output for Fixed {
    fn fold(&self, digest: &mut u32) {
        self.to_raw().fold(digest);
    }
}

impl<T: Input, const N: usize> Input for [T; N] {
    fn take(numbers: &mut Numbers) -> [T; N] {
        std::array::from_fn(|_| T::take(numbers))
    }
}

impl<T: Output, const N: usize> Output for [T; N]
where
    [T; N]: Serialize,
{
    fn fold(&self, digest: &mut u32) {
        self.iter().for_each(|part| part.fold(digest));
    }
}

impl<T: Output> Output for Option<T> {
    fn fold(&self, digest: &mut u32) {
        match self {
            Some(value) => value.fold(digest),
            None => (-1).fold(digest),
        }
    }
}

impl Input for Random {
    fn take(numbers: &mut Numbers) -> Random {
        Random::from(<[i32; 4]>::take(numbers).map(|word| word as u32))
    }
}

macro_rules! records {
    ($($type:ident { $($field:tt),+ })+) => {$(
        impl Input for $type {
            fn take(numbers: &mut Numbers) -> $type {
                $type { $($field: Input::take(numbers)),+ }
            }
        }

        impl Output for $type {
            fn fold(&self, digest: &mut u32) {
                $(self.$field.fold(digest);)+
            }
        }
    )+};
}

records! {
    Vec2 { x, y }
    Vec3 { x, y, z }
    Quat { x, y, z, w }
    Mat2 { 0 }
    Mat3 { 0 }
    Mat4 { 0 }
    Ray { origin, direction }
    Circle { center, radius }
    Aabb { min, max }
    Hit { distance, point, normal }
    Contact { normal, depth }
}

/// A value of any of the kinds that both languages can hold.
#[derive(Serialize)]
#[serde(untagged)]
enum Data {
    Nil,
    Flag(bool),
    Whole(i64),
    Float(f64),
    Text(String),
    Bytes(serde_bytes::ByteBuf),
    List(Vec<Data>),
    Map(#[serde(serialize_with = "in_given_order")] Vec<(Data, Data)>),
}

fn in_given_order<S: Serializer>(pairs: &[(Data, Data)], to: S) -> Result<S::Ok, S::Error> {
    to.collect_map(pairs.iter().map(|(key, value)| (key, value)))
}

/// Mostly short, and sometimes on either side of a change of header.
fn length(random: &mut Random) -> usize {
    let pick = random.next_u32() as usize;
    match pick % 64 {
        0 => [15, 16, 17, 31, 32, 33, 255, 256][pick / 64 % 8],
        _ => pick % 4,
    }
}

fn text(random: &mut Random) -> String {
    let letters = ['a', 'b', 'Z', '7', '_', 'é', '\u{ffee}', '🦊'];
    let choice = if random.chance(80) { 5 } else { 8 };
    (0..length(random)).map(|_| letters[random.next_u32() as usize % choice]).collect()
}

fn whole(random: &mut Random) -> i64 {
    let power = 1i64 << (random.next_u32() % 63);
    (if random.chance(50) { power } else { -power }) + i64::from(random.range(-1..=1))
}

fn data(random: &mut Random, depth_left: u32) -> Data {
    match random.next_u32() % if depth_left == 0 { 6 } else { 10 } {
        0 => Data::Nil,
        1 => Data::Flag(random.chance(50)),
        2 => Data::Whole(whole(random)),
        3 => Data::Float(whole(random) as f64 / 4.0),
        4 => Data::Text(text(random)),
        5 => Data::Bytes((0..length(random)).map(|at| at as u8).collect::<Vec<_>>().into()),
        6 => Data::List((0..length(random)).map(|_| data(random, depth_left - 1)).collect()),
        kind => {
            let pairs = (0..length(random)).map(|at| {
                let key = match kind {
                    7 => Data::Whole(i64::from(random.range(-40..=40)) * 256 + at as i64),
                    _ => Data::Text(format!("{}.{at}", text(random))),
                };
                (key, data(random, depth_left - 1))
            });
            Data::Map(pairs.collect())
        }
    }
}

/// What a draw gave, and then the generator's state.
fn drawn(result: u32, random: Random) -> [u32; 5] {
    let [a, b, c, d] = random.into();
    [result, a, b, c, d]
}

fn digest<T: Output>(block: &[Case], mut function: impl FnMut(&mut Numbers) -> T) -> u32 {
    let mut digest = 1;
    for (at, case) in block.iter().enumerate() {
        let result = function(&mut case.iter());
        result.fold(&mut digest);
        if at < NAMED_PER_BLOCK {
            checksum(&result).fold(&mut digest);
        }
    }
    digest
}

/// The digests of each block, by the function's name in JavaScript.
pub fn digests(seed: u64) -> BTreeMap<String, Vec<u32>> {
    let (random, values) = (&mut Random::new(&[seed]), &mut Random::new(&[seed, 1]));
    let mut digests = BTreeMap::<_, Vec<_>>::new();
    for _ in 0..BLOCKS {
        let block: Vec<_> = (0..CASES_PER_BLOCK).map(|_| case(random)).collect();
        macro_rules! functions {
            ($space:literal: $($name:ident($($given:ident: $type:ty),+) => $result:expr;)+) => {$(
                let name = format!("{}{}", $space, stringify!($name));
                digests.entry(name).or_default().push(digest(&block, |numbers| {
                    $(let $given = <$type>::take(numbers);)+
                    $result
                }));
            )+};
        }
        macro_rules! vector {
            ($space:literal, $type:ty) => {
                functions! { $space:
                    add(a: $type, b: $type) => a + b;
                    sub(a: $type, b: $type) => a - b;
                    mul(a: $type, b: Fixed) => a * b;
                    div(a: $type, b: Fixed) => a / b;
                    neg(a: $type) => -a;
                    dot(a: $type, b: $type) => a.dot(b);
                    cross(a: $type, b: $type) => a.cross(b);
                    length(a: $type) => a.length();
                    distance(a: $type, b: $type) => a.distance(b);
                    normalize(a: $type) => a.normalize();
                    lerp(a: $type, b: $type, t: Fixed) => a.lerp(b, t);
                }
            };
        }
        macro_rules! matrix {
            ($space:literal, $type:ty, $vector:ty) => {
                functions! { $space:
                    mul(a: $type, b: $type) => a * b;
                    transform(a: $type, b: $vector) => a * b;
                    transpose(a: $type) => a.transpose();
                    inverse(a: $type) => a.inverse();
                }
            };
        }
        functions! { "fixed.":
            fromInt(a: i32) => Fixed::from_int(a);
            fromRatio(a: i32, b: i32) => Fixed::from_ratio(a, b);
            fromNumber(a: i32, b: i32) => Fixed::from_f64(f64::from(a) / f64::from(b));
            toInt(a: Fixed) => a.to_int();
            toNumber(a: Fixed) => {
                let bits = a.to_f64().to_bits();
                [(bits >> 32) as u32, bits as u32]
            };
            add(a: Fixed, b: Fixed) => a + b;
            sub(a: Fixed, b: Fixed) => a - b;
            mul(a: Fixed, b: Fixed) => a * b;
            div(a: Fixed, b: Fixed) => a / b;
            rem(a: Fixed, b: Fixed) => a % b;
            neg(a: Fixed) => -a;
            abs(a: Fixed) => a.abs();
            min(a: Fixed, b: Fixed) => a.min(b);
            max(a: Fixed, b: Fixed) => a.max(b);
            floor(a: Fixed) => a.floor();
            ceil(a: Fixed) => a.ceil();
            round(a: Fixed) => a.round();
            clamp(a: Fixed, least: Fixed, most: Fixed) => a.clamp(least, most);
            lerp(a: Fixed, b: Fixed, t: Fixed) => a.lerp(b, t);
            sqrt(a: Fixed) => a.sqrt();
            sin(a: Fixed) => a.sin();
            cos(a: Fixed) => a.cos();
            tan(a: Fixed) => a.tan();
            asin(a: Fixed) => a.asin();
            acos(a: Fixed) => a.acos();
            atan2(y: Fixed, x: Fixed) => y.atan2(x);
            exp(a: Fixed) => a.exp();
            ln(a: Fixed) => a.ln();
            pow(a: Fixed, b: Fixed) => a.pow(b);
        }
        vector!("vec2.", Vec2);
        vector!("vec3.", Vec3);
        functions! { "vec2.":
            fromAngle(angle: Fixed) => Vec2::from_angle(angle);
            angle(a: Vec2) => a.angle();
            rotate(a: Vec2, angle: Fixed) => a.rotate(angle);
        }
        matrix!("mat2.", Mat2, Vec2);
        matrix!("mat3.", Mat3, Vec3);
        matrix!("mat4.", Mat4, Vec3);
        functions! { "mat2.": fromAngle(angle: Fixed) => Mat2::from_angle(angle); }
        functions! { "mat3.": fromQuat(a: Quat) => Mat3::from_quat(a); }
        functions! { "mat4.": fromParts(a: Mat3, b: Vec3) => Mat4::from_parts(a, b); }
        functions! { "quat.":
            fromAxisAngle(axis: Vec3, angle: Fixed) => Quat::from_axis_angle(axis, angle);
            mul(a: Quat, b: Quat) => a * b;
            rotate(a: Quat, b: Vec3) => a * b;
            conjugate(a: Quat) => a.conjugate();
            normalize(a: Quat) => a.normalize();
            slerp(a: Quat, b: Quat, t: Fixed) => a.slerp(b, t);
        }
        functions! { "shapes.":
            rayCircle(a: Ray, b: Circle) => shapes::ray_circle(a, b);
            rayBox(a: Ray, b: Aabb) => shapes::ray_box(a, b);
            circleCircle(a: Circle, b: Circle) => shapes::circle_circle(a, b);
            circleBox(a: Circle, b: Aabb) => shapes::circle_box(a, b);
            boxBox(a: Aabb, b: Aabb) => shapes::box_box(a, b);
            separate(a: Vec2, b: Contact) => shapes::separate(a, b);
            slide(a: Vec2, b: Vec2) => shapes::slide(a, b);
            bounce(a: Vec2, b: Vec2, restitution: Fixed) => shapes::bounce(a, b, restitution);
        }
        functions! { "random.":
            create(a: i32, b: i32) => <[u32; 4]>::from(Random::new(&[a as u64, b as u64]));
            next(state: Random) => {
                let mut state = state;
                drawn(state.next_u32(), state)
            };
            range(state: Random, least: i32, most: i32) => {
                let mut state = state;
                drawn(state.range(least..=most) as u32, state)
            };
            chance(state: Random, percent: i32) => {
                let mut state = state;
                drawn(state.chance(percent as u8 & 127).into(), state)
            };
        }
        let values = digest(&block, |_| checksum(&data(values, 2)));
        digests.entry("checksum".into()).or_default().push(values);
    }
    digests
}
