//! What must hold whatever has failed.

use std::collections::BTreeMap;

use zonecast::client::{Error, Status};
use zonecast::{EntityId, IVec2, metres};
use zonecast_protocol::saved::MailStage;

use super::scenario::{Build, ITEMS_EACH, PLAYERS, Scenario};
use crate::game::Act;
use crate::harness::{LEASE, Sim, Who, distance, ms, seconds};

const START_GOLD: i64 = 100;

impl Scenario {
    /// What holds at every commit.
    pub fn check_commit(&self) -> Result<(), String> {
        let disk = &self.sim.disk;
        let mut items: Vec<_> = disk.entities.keys().flat_map(|&id| disk.purse(id).items).collect();
        items.sort();
        for &(id, _) in self.characters.iter().filter(|_| self.sim.setup.worlds > 0) {
            if let hosts @ [_, _, ..] = &self.sim.hosts_of(id)[..] {
                return Err(format!("character {id} is alive in the worlds {hosts:?}"));
            }
        }
        match items.windows(2).find(|pair| pair[0] == pair[1]) {
            Some(pair) => Err(format!("item {} is saved twice", pair[0])),
            None => Ok(()),
        }
    }

    /// Ends all faults, and waits for all that is on its way.
    pub fn settle(&mut self) {
        let Scenario { sim, characters, .. } = self;
        sim.setup.disk_delay = ms(5);
        characters.iter().for_each(|&(_, who)| sim[who].steer(IVec2::ZERO));
        if sim.setup.worlds > 0 {
            sim.run(2 * LEASE);
            // Or a world that was told to drain while it was down would stop as soon as it had started.
            sim.cluster().machines.iter_mut().for_each(|it| it.is_draining &= it.is_up);
            sim.start_world().unwrap();
            sim.settle();
        }
        self.await_replies();
        let Scenario { sim, characters, .. } = self;
        sim.run(seconds(2));
        // Whoever is still owed items for want of room makes some.
        while let Some(&(_, who)) =
            characters.iter().find(|(_, who)| sim.window(*who).owed.is_some())
        {
            sim.order(who, Act::All(sim.items(who).into_iter().map(Act::Drop).collect()));
            sim.run(seconds(3));
        }
        sim.run(seconds(3));
    }

    /// What holds once it has settled.
    pub fn check(&mut self) -> Result<(), String> {
        let Scenario { sim, characters, gifts, builds, counts, .. } = self;
        let mut expected: BTreeMap<_, _> =
            characters.iter().map(|&(id, _)| (id, START_GOLD)).collect();
        for gift in gifts {
            match sim.reply_to(gift.client, gift.ticket).unwrap() {
                Ok(_) => {
                    *expected.get_mut(&gift.from).unwrap() -= i64::from(gift.gold);
                    *expected.get_mut(&gift.to).unwrap() += i64::from(gift.gold);
                }
                Err(Error::Refused(_)) => {}
                Err(error) => return Err(format!("a call ended with {error}")),
            }
        }
        let walls = standing_walls(sim, builds);
        for (&id, wall) in &walls {
            *expected.get_mut(&wall.builder).unwrap() -= i64::from(wall.gold);
            expected.insert(id, wall.gold.into());
        }
        let (mut receipts, mut mirrored) = (Vec::new(), Vec::new());
        for &(id, _) in characters.iter() {
            for (with, paid, received) in sim.disk.purse(id).receipts {
                *expected.get_mut(&id).unwrap() += i64::from(received.gold) - i64::from(paid.gold);
                mirrored.push((with, id, received.clone(), paid.clone()));
                receipts.push((id, with, paid, received));
            }
        }
        receipts.sort();
        mirrored.sort();
        if receipts != mirrored {
            return Err(format!("a trade happened on one side only: {receipts:?}"));
        }
        let records =
            sim.disk.entities.values().filter(|it| it.character.is_some() || &*it.kind == "wall");
        let saved: BTreeMap<_, _> =
            records.map(|record| (record.id, i64::from(sim.disk.gold(record.id)))).collect();
        // An open trade's probes come and go.
        let envelopes = sim
            .disk
            .envelopes
            .values()
            .filter(|envelope| envelope.stage != MailStage::Prompt)
            .count();
        if saved != expected || envelopes > 0 {
            return Err(format!("the disk has {saved:?}, but the replies add up to {expected:?}"));
        }
        for item in 0..PLAYERS as u64 * ITEMS_EACH {
            if let owners @ ([] | [_, _, ..]) = &sim.disk.owners_of(item)[..] {
                return Err(format!("item {item} is owned by {owners:?}"));
            }
        }
        for &(id, who) in characters.iter() {
            if let Some(wrong) = wrong_in_view(sim, id, who) {
                return Err(format!("the client of character {id} {wrong}"));
            }
        }
        sim.verify_recordings().map_err(|found| format!("replaying gives {found:?}"))?;
        let built =
            builds.iter().filter(|it| sim.reply_to(it.call.0, it.call.1).unwrap().is_ok()).count();
        counts.add("play: trades", receipts.len() / 2);
        counts.add("play: walls built", built);
        counts.add("play: walls removed", built - walls.len());
        Ok(())
    }
}

/// How a client's view differs from the server's, once all is quiet.
fn wrong_in_view(sim: &Sim, id: EntityId, who: Who) -> Option<String> {
    let (status, shown) = (sim[who].status(), sim.shown(who));
    if status != Status::Playing {
        return Some(format!("is {status:?}"));
    }
    let (purse, saved) = ((sim.gold(who), sim.items(who)), sim.disk.purse(id));
    let (drawn, position) = (sim.drawn(who, id).unwrap(), sim.position(who));
    // A cluster's truth keeps a wall whose building a crash has undone.
    let exists = |other: &EntityId| sim.disk.entities.contains_key(other);
    let around = sim.around(who, metres(50));
    if purse != (sim.disk.gold(id), saved.items) {
        Some(format!("has {purse:?}, which the disk does not"))
    } else if distance(drawn, position) != 0 {
        Some(format!("draws it at {drawn}, and not at {position}"))
    } else if let Some(other) = around.iter().find(|it| exists(it) && !shown.contains(it)) {
        Some(format!("lacks entity {other}"))
    } else if let Some(other) = shown.iter().find(|it| !exists(it)) {
        Some(format!("shows entity {other}, which is gone"))
    } else {
        let mut errors = shown.iter().map(|&other| (other, sim.error(who, other)));
        let (other, error) = errors.find(|it| it.1.is_none_or(|error| error >= 12))?;
        Some(format!("draws entity {other} with an error of {error:?} mm"))
    }
}

/// The walls that the replies say stand, and the builds that they came from.
fn standing_walls<'a>(sim: &Sim, builds: &'a [Build]) -> BTreeMap<EntityId, &'a Build> {
    let reply = |&(who, ticket): &_| sim.reply_to(who, ticket).unwrap().ok();
    let standing = builds.iter().filter(|it| it.removals.iter().all(|call| reply(call).is_none()));
    standing.filter_map(|it| Some((reply(&it.call)?.decode().unwrap(), it))).collect()
}
