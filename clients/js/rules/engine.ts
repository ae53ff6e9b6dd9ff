// Written from world/src/script/api.rs. `cargo test --test library scripts` checks that, and says how to
// write it again.

import type {
  Audience,
  BodyOptions,
  Booking,
  Channel,
  EntityId,
  Fields,
  Found,
  GroupName,
  IVec2,
  Lag,
  Message,
  Millis,
  Option,
  Other,
  Place,
  Ranked,
  Ray,
  Returned,
  Step,
  Text,
  Tick,
  Value,
  Vec,
  Whole,
  bool,
  i32,
  u32,
  u64,
} from "./engine-types.js";

export interface Engine {
  id(): EntityId;
  name(): Text;
  now(): Tick;
  tick_after(delay: Millis): Tick;
  unix_time(): u64;
  random(): u32;
  range(least: Whole, most: Whole): i32;
  after(delay: Millis, mail: Message): void;
  set_timer(name: Text, delay: Millis, mail: Message): void;
  every(name: Text, period: Millis, mail: Message): void;
  cancel_timer(name: Text): void;
  sender(): Option<EntityId>;
  why_returned(): Option<Returned>;
  send(to: EntityId, mail: Message): void;
  signal(to: EntityId, mail: Message): void;
  send_to(to: EntityId, mail: Message, otherwise: Option<Message>): void;
  forward(to: EntityId, mail: Message, otherwise: Option<Message>): void;
  reply(value: Value): void;
  ask(service: Text, request: Value): void;
  trade(step: Step): void;
  position(): IVec2;
  height(): i32;
  facing(): IVec2;
  velocity(): IVec2;
  home(): IVec2;
  map(): Text;
  walk(direction: Place): void;
  walk_to(point: Place): void;
  follow(other: EntityId, distance: Whole): void;
  follow_within(other: EntityId, distance: Whole, range: Whole): void;
  following(): Option<EntityId>;
  travel(map: Text, entrance: Text): void;
  face(direction: Place): void;
  push(direction: Place, distance: Whole): void;
  teleport(to: Place): void;
  start_point(): IVec2;
  set_body(changes: BodyOptions): void;
  modify_speed(name: Text, percent: Whole, lasts: Millis): void;
  cancel_speed(name: Text): bool;
  nearby(radius: Whole, kind: Option<Text>): Vec<Other>;
  find(id: EntityId): Option<Other>;
  find_within(id: EntityId, range: Whole): Option<Other>;
  read(kind: Text, id: EntityId): Value;
  ranking(field: Text): Vec<Ranked>;
  find_character(name: Text): Option<Found>;
  is_character_name(name: Text): bool;
  distance_to(point: Place): i32;
  can_see(point: Place): bool;
  is_within(tag: Text, point: Place): bool;
  lag(lag: Option<Lag>): Lag;
  origin(lag: Option<Lag>): IVec2;
  ray(lag: Option<Lag>, target: Place, range: Whole): Ray;
  circle(lag: Option<Lag>, centre: Place, radius: Whole): Vec<Other>;
  cone(lag: Option<Lag>, target: Place, range: Whole, degrees: Whole): Vec<Other>;
  confirms(lag: Option<Lag>, victim: EntityId, point: Place, range: Whole): bool;
  spawn_after(delay: Millis, kind: Text, state: Fields, at: Place): EntityId;
  spawn_on(map: Text, kind: Text, state: Fields, at: Place): EntityId;
  despawn(): void;
  respawn(delay: Millis, kind: Text, state: Fields): void;
  the(kind: Text): EntityId;
  build(kind: Text, state: Fields, at: Place): EntityId;
  check_room(kind: Text, at: Place): void;
  set_solid(is_solid: bool): void;
  let_through(group: Option<GroupName>): void;
  tile_at(point: Place): Text;
  tile_centre(point: Place): IVec2;
  set_tile(point: Place, kind: Text): void;
  replace_tile(point: Place, old: Text, kind: Text, if_changed: Message, if_not: Message): void;
  emit(to: Audience, event: Message): void;
  flash(to: Audience, event: Message): void;
  mark(entities: Vec<EntityId>): void;
  say(to: Channel, text: Text): void;
  is_muted(): bool;
  join_group(group: GroupName): void;
  leave_group(group: GroupName): void;
  is_in(group: GroupName): bool;
  set_party(party: Option<GroupName>): void;
  party(): Option<GroupName>;
  show_only_to(groups: Vec<GroupName>): void;
  show_to_all(): void;
  linger(span: Millis): void;
  book(room: Text, how: Booking, otherwise: Message, entry: Value): void;
  watch(player: EntityId): void;
  leave_room(): void;
}
