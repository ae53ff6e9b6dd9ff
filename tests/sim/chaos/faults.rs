//! What goes wrong. Each fault is counted by its kind.

use std::mem;
use std::time::Duration;

use zonecast_world::WorldInput;

use super::scenario::{Gift, Scenario};
use crate::harness::{CommitFate, LEASE, ms, seconds};
use crate::scripts;

impl Scenario {
    pub fn inject_fault(&mut self) {
        let is_cluster = self.sim.setup.worlds > 0;
        // The other faults seldom fall between a commit's start and its end.
        if self.sim.random.chance(8) {
            return self.crash_on_a_reply();
        }
        let someone = self.anyone();
        let who = self.characters[someone].1;
        let (is_answered, sim) = (self.has_all_replies(who), &mut self.sim);
        let gateway = sim.random.range(0..=1) as usize;
        let span = ms(sim.random.range(0..=800) as u64);
        let fault = match sim.random.range(0..=10) {
            0 | 1 | 7 | 9 | 10 if is_cluster => self.inject_cluster_fault(),
            0 | 1 => {
                self.crash_for(span / 4);
                "world: crash"
            }
            2 => {
                sim.restart_gateway(gateway);
                "gateway: restart"
            }
            3 => {
                sim.cut_link(gateway);
                "gateway: link cut"
            }
            4 => {
                sim.drop_connection(who);
                "client: connection dropped"
            }
            5 => {
                sim.players[who.0].down.stalled_until = sim.now + span;
                "client: connection stalled"
            }
            6 => {
                sim.setup.disk_delay = span / 2;
                "disk: slow"
            }
            7 => {
                sim.pause_world(span);
                "world: pause"
            }
            9 => {
                self.give_with_disk_delay(seconds(1) + span * 2, ms(200));
                "disk: away for seconds"
            }
            10 => {
                self.give_with_disk_delay(seconds(60), span / 2);
                self.sim.fail_write();
                self.crash_for(span / 4);
                "disk: failed write"
            }
            // It waits for the first one's replies, without which nobody could say what should have happened.
            _ if is_answered => {
                sim.log_out(who);
                self.characters[someone].1 = sim.twin(who);
                "client: second login"
            }
            _ => return,
        };
        self.counts.add(fault, 1);
    }

    fn crash_for(&mut self, span: Duration) {
        match self.sim.crash_world_noting_commit() {
            Some(CommitFate::Kept) => self.counts.add("disk: commit kept by a crash", 1),
            Some(CommitFate::Lost) => self.counts.add("disk: commit lost by a crash", 1),
            None => {}
        }
        self.sim.run(span);
        self.sim.start_world().unwrap();
    }

    /// The commits that start within `span` take `delay`.
    fn give_with_disk_delay(&mut self, delay: Duration, span: Duration) {
        let usual = mem::replace(&mut self.sim.setup.disk_delay, delay);
        self.give();
        self.sim.run(span);
        self.sim.setup.disk_delay = usual;
    }

    /// Every world dies just as a player is told of a gift, on a slow disk.
    fn crash_on_a_reply(&mut self) {
        let usual = mem::replace(&mut self.sim.setup.disk_delay, ms(400));
        self.give();
        let (&Gift { client, ticket, .. }, sim) = (self.gifts.last().unwrap(), &mut self.sim);
        let limit = sim.now + seconds(2);
        sim.until(|sim| sim.reply_to(client, ticket).is_some() || sim.now > limit);
        self.crash_for(Duration::ZERO);
        self.sim.setup.disk_delay = usual;
        self.counts.add("world: crash on a reply", 1);
    }

    /// Half of these last past a lease.
    fn inject_cluster_fault(&mut self) -> &'static str {
        let sim = &mut self.sim;
        let index = sim.random.range(0..=sim.setup.worlds as i32 - 1) as usize;
        let until = sim.now + LEASE * sim.random.range(0..=20) as u32 / 10;

        let (fault, time) = match sim.random.range(0..=11) {
            0 | 1 => {
                sim.machine(index).kill();
                ("cluster: world killed", None)
            }
            2 | 3 => ("cluster: world paused", Some(&mut sim.machine(index).paused_until)),
            4 | 5 => (
                "cluster: world cut from the store",
                Some(&mut sim.machine(index).cut_from_store_until),
            ),
            6 => (
                "cluster: world cut from its peers",
                Some(&mut sim.machine(index).cut_from_peers_until),
            ),
            7 => ("cluster: store away", Some(&mut sim.cluster().store_away_until)),
            8 | 9 => {
                sim.machine(index).is_draining = true;
                ("cluster: world drained", None)
            }
            _ => {
                sim.start_world().unwrap();
                ("cluster: stopped worlds started", None)
            }
        };
        time.into_iter().for_each(|time| *time = until);
        let rest = sim.random.range(0..=3_000) as u64;
        sim.run(ms(rest));
        fault
    }

    pub fn swap_rules(&mut self) {
        let edition = &scripts::EDITIONS[self.sim.random.range(0..=2) as usize];
        if let Some(inputs) = self.sim.try_inputs() {
            inputs.push(WorldInput::Swap(edition.clone()));
            self.counts.add("rules: swap", 1);
        }
    }
}
