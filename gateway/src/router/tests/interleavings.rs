//! A player and some wolves hop between three worlds, whose links and disks stall at random.

use std::borrow::Cow;
use std::collections::VecDeque;

use zonecast_maths::Random;
use zonecast_protocol::changes::{Batch, Feed};
use zonecast_protocol::{GatewayId, SessionKey};

use super::*;

const GATEWAY: GatewayId = GatewayId(1);

#[derive(Default)]
struct World {
    subscription: ZoneSubscription,
    watched: BTreeSet<u16>,
    newly_watched: BTreeSet<u16>,
    inbox: VecDeque<ToWorld>,
    outbox: VecDeque<ToGateway<'static>>,
    /// Nothing passes its link, up and down, before these times.
    stalls: [Duration; 2],
}

#[derive(Clone, Copy)]
struct Body {
    x: u16,
    /// Its public field, which only goes up.
    value: u64,
    arrives_at: Tick,
}

struct Script {
    rig: Rig,
    random: Random,
    /// Everyone stays in the first so many zones.
    span: u16,
    worlds: [World; 3],
    bodies: BTreeMap<EntityId, Body>,
    hop: u64,
    is_abroad: bool,
    /// How many inputs the client has sent, and how many have been taken. Each earns a reply.
    inputs: u64,
    taken: u64,
    /// How many of those replies have been made, and how many saved.
    replied: u64,
    saved: u64,
    /// What the workers have: the last tick, and each entity's field.
    merged: Tick,
    replica: BTreeMap<EntityId, u64>,
}

fn owner(x: u16) -> usize {
    usize::from(x / 2 + x % 2) % 3
}

impl Script {
    fn new(seed: u64, span: u16) -> Script {
        let mut rig = Rig::new();
        rig.hello();
        let body = |id| (EntityId(id), Body { x: 0, value: 0, arrives_at: rig.tick });
        let (worlds, replica, merged) = Default::default();
        let [hop, inputs, taken, replied, saved] = [0; 5];
        let (bodies, random) = ((1..=8).map(body).collect(), Random::new(&[seed]));
        let is_abroad = false;
        Script {
            rig,
            random,
            span,
            worlds,
            bodies,
            hop,
            is_abroad,
            inputs,
            taken,
            replied,
            saved,
            merged,
            replica,
        }
    }

    fn has_me(&self, index: usize) -> bool {
        owner(self.bodies[&ME].x) == index && !self.is_abroad
    }

    fn read_inbox(&mut self, index: usize) {
        let has_me = self.has_me(index);
        let world = &mut self.worlds[index];
        while let Some(message) = world.inbox.pop_front_if(|_| self.rig.now >= world.stalls[0]) {
            match message {
                ToWorld::Watch(add, remove) => {
                    remove.iter().for_each(|zone| _ = world.watched.remove(&zone.x));
                    world.watched.extend(add.iter().map(|zone| zone.x));
                    world.newly_watched.extend(add.iter().map(|zone| zone.x));
                    world.subscription.watch(add, remove);
                }
                ToWorld::Numbered(n, _, message) if has_me && n == self.taken + 1 => {
                    assert!(matches!(message, SessionMessage::Input(input) if input.seq == n));
                    self.taken = n;
                }
                _ => {}
            }
        }
    }

    /// Runs one zone, adding to `last` what is for the end of its world's tick.
    fn run_zone(&mut self, x: u16, is_lively: bool, last: &mut Vec<Private>) -> Batch {
        let (tick, session) =
            (self.rig.tick, SessionKey { gateway: GATEWAY, id: self.rig.session });
        let is_new = self.worlds[owner(x)].newly_watched.remove(&x);
        let mut batch = Batch::new(zone(x), tick);
        for (&id, body) in
            self.bodies.iter_mut().filter(|it| it.1.x == x && it.1.arrives_at <= tick)
        {
            if body.arrives_at == tick || is_new {
                batch.changes.push(present(id, x, body.value));
            }
            if is_lively && id != ME && self.random.chance(5) {
                body.value += 1;
                batch.changes.push(Change::Field(id, 0, Raw::of(&body.value)));
            }
            if id == ME {
                let arrives = body.arrives_at == tick;
                self.hop += u64::from(std::mem::take(&mut self.is_abroad));
                let replies = (self.replied + 1..=self.taken).map(reply);
                let update = replies.chain(arrives.then(|| own(tick, x)));
                batch.private.extend(update.map(|update| (session, update)));
                self.replied = self.taken;
                last.extend(arrives.then(|| located(x, self.hop, self.taken)));
            }
            let to = self.random.range(0..=i32::from(self.span) - 1) as u16;
            if is_lively && to != x && self.random.chance(if id == ME { 4 } else { 15 }) {
                batch.changes.push(Change::Left(id, zone(to)));
                let is_far = owner(to) != owner(x);
                (body.x, body.arrives_at) = (to, tick + self.random.range(1..=3) as u64);
                if id == ME && is_far {
                    last.push(Private::HandedOff(zone(to)));
                    (self.is_abroad, self.saved) = (true, self.replied);
                }
            }
        }
        batch
    }

    fn run_world(&mut self, index: usize, is_lively: bool, maps: &[Layout]) {
        self.read_inbox(index);
        let (tick, mut last, mut update) = (self.rig.tick, Vec::new(), Vec::new());
        for x in (0..8).filter(|&x| owner(x) == index) {
            let feed = Feed::Zone(self.run_zone(x, is_lively, &mut last).into());
            let kept = self.worlds[index].subscription.update(&feed, GATEWAY, maps);
            update.extend(
                kept.map(|it| pack::decode::<WorldUpdate>(&pack::encode_compact(&it)).unwrap()),
            );
        }
        let private = last.into_iter().map(|it| (self.rig.session, Cow::Owned(it))).collect();
        update.push(WorldUpdate::End { tick, timing: Timing::default(), private });
        if self.random.chance(20) {
            update.push(WorldUpdate::Durable(tick));
            self.saved = if self.has_me(index) { self.replied } else { self.saved };
        }
        self.worlds[index].outbox.extend(update.into_iter().map(ToGateway::WorldUpdate));
        for stall in &mut self.worlds[index].stalls {
            if is_lively && self.rig.now >= *stall && self.random.chance(10) {
                *stall = self.rig.now + Duration::from_millis(self.random.range(0..=300) as u64);
            }
        }
    }

    fn run_tick(&mut self, is_lively: bool, maps: &[Layout]) {
        (0..3).for_each(|index| self.run_world(index, is_lively, maps));
        if is_lively && !self.rig.told.is_empty() && self.random.chance(50) {
            self.inputs += 1;
            self.rig.input(self.inputs);
        }
        for _ in 0..10 {
            for _ in 0..self.random.range(0..=12) {
                let index = self.random.range(0..=2) as usize;
                let World { outbox, stalls, .. } = &mut self.worlds[index];
                if let Some(message) = outbox.pop_front_if(|_| self.rig.now >= stalls[1]) {
                    self.rig.send_from(WORLDS[index], message);
                }
            }
            self.rig.wait(5);
            for (node, message) in self.rig.sent.drain(..) {
                self.worlds[node.0 as usize - 1].inbox.push_back(message);
            }
        }
        self.rig.tick = self.rig.tick + 1;
    }

    fn check(&mut self, seed: u64) {
        for switched in self.rig.switched.drain(..) {
            let changes = match switched {
                RouterOutput::WorldUpdate(WorldUpdate::Zone { changes, .. }) => changes,
                RouterOutput::WorldUpdate(WorldUpdate::End { tick, .. }) => {
                    assert!(std::mem::replace(&mut self.merged, tick) < tick, "seed {seed}");
                    continue;
                }
                _ => continue,
            };
            for change in changes.iter() {
                let (id, value) = match change {
                    Change::Present { id, fields, .. } => (id, fields[0].decode().unwrap()),
                    Change::Field(id, _, value) => (id, value.decode().unwrap()),
                    Change::Gone(id) if *id != ME && self.span > 2 => {
                        self.replica.remove(id);
                        continue;
                    }
                    change => panic!("seed {seed}: {change:?}"),
                };
                assert!(self.replica.insert(*id, value) <= Some(value), "seed {seed}");
            }
        }
        if let Some(&Told::Reply(seq)) = self.rig.told.last() {
            assert!(seq <= self.saved, "seed {seed}: reply {seq} is not saved");
        }
    }
}

fn play(seed: u64, span: u16) {
    let (mut script, maps) = (Script::new(seed, span), world_info(1).maps.clone());
    script.rig.say(A, [attached()]);
    for tick in 0..500 {
        script.run_tick(tick < 400, &maps);
        script.check(seed);
    }
    let told = [Told::Welcome].into_iter().chain((1..=script.inputs).map(Told::Reply));
    assert!(script.inputs > 0 && script.hop > 0, "seed {seed} shows nothing");
    assert_eq!(script.rig.told, told.collect::<Vec<_>>(), "seed {seed}");

    let x = script.bodies[&ME].x;
    let near: BTreeSet<_> = (x.saturating_sub(1)..=7.min(x + 1)).collect();
    assert!(script.worlds.iter().all(|world| world.watched == near), "seed {seed}");
    let seen = script.bodies.iter().filter(|(_, body)| near.contains(&body.x));
    assert_eq!(script.replica, seen.map(|(&id, body)| (id, body.value)).collect(), "seed {seed}");
    assert_eq!(script.rig.body, Some(middle(x)), "seed {seed}");
}

#[test]
fn every_call_is_answered_once_saved_and_in_order_and_no_ghost_is_left() {
    (0..60).for_each(|seed| play(seed, 8));
}

#[test]
fn nobody_flickers_or_goes_back_in_time_between_watched_zones() {
    (0..60).for_each(|seed| play(seed, 2));
}
