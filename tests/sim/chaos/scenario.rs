//! What the players do: give, trade, and put up and take down walls that cost gold.

use zonecast::client::{Options, Ticket};
use zonecast::{EntityId, IVec2, Map, TradeStep};
use zonecast_world::Kinds;

use super::{Counts, Variant};
use crate::game::{self, Act, Wall};
use crate::harness::{Network, Setup, Sim, Who, at, ms};
use crate::scripts;

pub const PLAYERS: usize = 4;
pub const ITEMS_EACH: u64 = 3;

pub struct Gift {
    pub client: Who,
    pub ticket: Ticket,
    pub from: EntityId,
    pub to: EntityId,
    pub gold: u32,
}

pub struct Build {
    pub call: (Who, Ticket),
    pub builder: EntityId,
    pub gold: u32,
    /// The calls to take the wall down, which give its builder the gold back.
    pub removals: Vec<(Who, Ticket)>,
}

pub struct Scenario {
    pub sim: Sim,
    /// Each character, and the client that plays it now.
    pub characters: Vec<(EntityId, Who)>,
    pub gifts: Vec<Gift>,
    pub builds: Vec<Build>,
    /// Every call that has had no reply, as far as was last looked.
    unanswered: Vec<(Who, Ticket)>,
    pub counts: Counts,
}

fn kinds() -> Kinds {
    let mut kinds = game::kinds();
    kinds.add::<Wall>();
    kinds
}

impl Scenario {
    /// Four characters around the corner where four zones meet.
    pub fn new(seed: u64, Variant { worlds, sabotage, is_scripted }: Variant) -> Scenario {
        let mut map = Map::new("crossroads", at(80, 80));
        map.start(at(63, 63)).start(at(65, 65));
        let link = Network { round_trip: ms(seed % 3 * 10), jitter: ms(seed % 5 * 10) };
        let mut setup = Setup {
            seed,
            map,
            link,
            sabotage,
            worlds,
            gateways: 2,
            worker_lag: ms(seed % 7 / 5 * 120),
            ..Setup::lagging(seed % 4 * 40, 40)
        };
        setup.kinds = if is_scripted { scripts::kinds::<0> } else { kinds };
        setup.tuning.linger = ms(seed % 2 * 500);
        setup.keyframe_ticks = Some(10 + seed % 50);
        let mut sim = Sim::new(setup);
        let clients: Vec<_> = (0..PLAYERS).map(|_| sim.log_in(Options::default())).collect();
        for (&who, first) in clients.iter().zip(0..) {
            let items = first * ITEMS_EACH..(first + 1) * ITEMS_EACH;
            sim.order(who, Act::All(items.map(Act::Get).collect()));
        }
        sim.run(ms(100));
        let characters = clients.into_iter().map(|who| (sim.id(who), who)).collect();
        let (gifts, builds, unanswered, counts) = Default::default();
        Scenario { sim, characters, gifts, builds, unanswered, counts }
    }

    pub fn anyone(&mut self) -> usize {
        self.sim.random.range(0..=PLAYERS as i32 - 1) as usize
    }

    /// Mostly takes the trade on a player's screen one step on.
    pub fn advance_trade(&mut self, player: usize) {
        let (who, stranger) = (self.characters[player].1, self.anyone());
        let (table, items) = (self.sim.window(who).table, self.sim.items(who));
        let (confirmation, random) = (self.sim.confirmation(who), &mut self.sim.random);
        let to = table.as_ref().map_or(self.characters[stranger].0, |table| table.with);
        let gold = random.range(0..=40) as u32;
        let items: Vec<_> = items.into_iter().filter(|_| random.chance(30)).collect();
        let act = match (random.range(0..=29), table.filter(|table| table.mine.is_some())) {
            (0, _) => Act::Trade(TradeStep::Cancel),
            (1, _) if !items.is_empty() => Act::Hand(self.characters[stranger].0, items[0]),
            (2, _) | (_, None) => Act::offer(to, gold, items),
            (_, Some(table)) if table.confirmed => return,
            _ => match confirmation {
                Some(confirmation) => confirmation,
                None => return,
            },
        };
        self.call(who, &act);
    }

    fn call(&mut self, who: Who, act: &Act) -> (Who, Ticket) {
        let call = (who, self.sim[who].call(act));
        self.unanswered.push(call);
        call
    }

    pub fn has_all_replies(&mut self, who: Who) -> bool {
        self.unanswered.retain(|&(who, ticket)| self.sim.reply_to(who, ticket).is_none());
        self.unanswered.iter().all(|call| call.0 != who)
    }

    pub fn await_replies(&mut self) {
        for (who, ticket) in std::mem::take(&mut self.unanswered) {
            _ = self.sim.await_reply(who, ticket);
        }
    }

    pub fn give(&mut self) {
        let (giver, taker) = (self.anyone(), self.anyone());
        let ((from, client), (to, _), random) =
            (self.characters[giver], self.characters[taker], &mut self.sim.random);
        let (gold, way) = (
            random.range(1..=60) as u32,
            IVec2::new(random.range(-1000..=1000), random.range(-1000..=1000)),
        );
        self.sim[client].steer(way);
        self.sim[client].use_ability("dash");
        let (_, ticket) = self.call(client, &Act::Give(to, gold));
        self.gifts.push(Gift { client, ticket, from, to, gold });
    }

    /// Near enough to be in the players' way, and often in another zone than its builder.
    pub fn build(&mut self) {
        let player = self.anyone();
        let (builder, who) = self.characters[player];
        let here = self.sim[who].me().map_or(at(64, 64), |me| me.position().truncate());
        let [x, y] = [(); 2].map(|()| self.sim.random.range(-4_000..=4_000));
        let gold = self.sim.random.range(1..=10) as u32;
        let call = self.call(who, &Act::Build(here + IVec2::new(x, y), gold));
        self.builds.push(Build { call, builder, gold, removals: Vec::new() });
    }

    /// Anyone's, and perhaps one that is gone already.
    pub fn remove_a_wall(&mut self) {
        let player = self.anyone();
        let index = self.sim.random.range(0..=self.builds.len() as i32) as usize;
        let Some(&Build { call: (who, ticket), .. }) = self.builds.get(index) else { return };
        let Some(Ok(wall)) = self.sim.reply_to(who, ticket) else { return };
        let call = self.call(self.characters[player].1, &Act::Remove(wall.decode().unwrap()));
        self.builds[index].removals.push(call);
    }
}
