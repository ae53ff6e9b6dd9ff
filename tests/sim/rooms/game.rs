//! A game whose characters stake gold on matches.

use std::cell::Cell;

use zonecast::rooms::{
    Booking, Frame, Lockstep, LockstepRoom, Played, RelayRoom, Seat, Seating, Setup, TurnRoom,
    Turns,
};
use zonecast::{Character, Context, Entity, EntityId, Outcome, Random, State};
use zonecast_world::Kinds;

pub const ROOM: &str = "pit";
pub const PURSE: u32 = 100;
pub const STAKE: u32 = 10;
/// The length of a match whose rules panic by themselves.
pub const DOOMED: u32 = 13;

pub fn kinds() -> Kinds {
    let mut kinds = Kinds::default();
    kinds.add_character::<Player>();
    kinds
}

pub fn refereed() -> LockstepRoom<Brawl> {
    LockstepRoom::new(ROOM, Mail::Played)
}

pub fn relayed() -> RelayRoom {
    RelayRoom::new(ROOM, Mail::Played)
}

pub fn turns() -> TurnRoom<Bidding> {
    TurnRoom::new(ROOM, Mail::Played)
}

/// Each entry is the length of the match.
#[zonecast::data]
pub enum Order {
    Queue {
        bracket: u32,
        length: u32,
    },
    Invite(Vec<EntityId>),
    Accept(EntityId),
    WrongEntry,
    /// Leaves, and queues in another bracket.
    Switch(u32),
    Watch(EntityId),
    Leave,
}

#[zonecast::data]
pub enum Mail {
    Played(Played<u32, Seat>),
    Seating(Seating),
    Refund,
}

#[derive(State, Default)]
pub struct Player {
    #[state(owner)]
    gold: u32,
    #[state(owner)]
    mail: Vec<String>,
    #[state(owner)]
    bookings: u32,
}

impl Character for Player {
    type Command = Order;

    fn new(_: &str) -> Player {
        Player { gold: PURSE, mail: Vec::new(), bookings: 0 }
    }

    fn on_command(&mut self, order: Order, ctx: &mut Context<Mail>) -> Outcome {
        let booking = match order {
            Order::Queue { bracket, length } => Booking::queue(ROOM, bracket).entry(length),
            Order::Invite(guests) => Booking::invite(ROOM, guests).entry(30),
            Order::Accept(host) => Booking::accept(ROOM, host).entry(30),
            Order::Switch(bracket) => {
                ctx.leave_room();
                Booking::queue(ROOM, bracket).entry(30)
            }
            Order::WrongEntry => Booking::queue(ROOM, 0).entry("long"),
            Order::Watch(player) => {
                ctx.watch(player);
                return Ok(());
            }
            Order::Leave => {
                ctx.leave_room();
                return Ok(());
            }
        };
        self.gold = self.gold.checked_sub(STAKE).ok_or("too poor")?;
        self.bookings += 1;
        ctx.book(booking, Mail::Refund);
        Ok(())
    }
}

impl Entity for Player {
    type Mail = Mail;

    fn on_mail(&mut self, mail: Mail, _: &mut Context<Mail>) -> Outcome {
        let (gold, word) = match mail {
            Mail::Played(played) => {
                self.mail.extend(played.flags);
                match (played.result == played.seat, played.stayed) {
                    (true, _) => (STAKE * played.players.len() as u32, "won"),
                    (false, true) => (0, "lost"),
                    (false, false) => (0, "fled"),
                }
            }
            Mail::Seating(seating) => (0, if seating.is_seated { "seated" } else { "unseated" }),
            Mail::Refund => (STAKE, "refund"),
        };
        self.gold += gold;
        self.mail.push(word.into());
        Ok(())
    }
}

/// What is wrong with the copy of the rules that is running on this thread just now.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Fault {
    #[default]
    None,
    /// Its state goes wrong in this frame.
    At(u32),
    /// In every frame from this one on.
    From(u32),
    /// From this frame on, it says that this seat has won.
    Forges(u32, Seat),
}

thread_local!(pub static FAULT: Cell<Fault> = const { Cell::new(Fault::None) });

#[zonecast::data]
pub enum Move {
    /// Each player numbers its own from 1.
    Hit(u32),
    Chest(i32),
    Open(i32),
    Panic,
    /// Sets how far its player goes in each frame.
    Hold(u32),
}

/// The first seat that is still there wins, once the time is up or the rest have left. If none is,
/// all lose.
#[zonecast::data]
pub struct Brawl {
    pub frame: u32,
    length: u32,
    random: Random,
    /// It depends on the frame of every input.
    pub mix: u32,
    pub hits: Vec<u32>,
    /// Inputs that came twice, or out of order.
    pub disorder: u32,
    pub present: Vec<bool>,
    pub chests: Vec<i32>,
    /// By seat, the pace that is held and how far it has gone.
    pub walks: Vec<(u32, u32)>,
}

impl Lockstep for Brawl {
    type Entry = u32;
    type Input = Move;
    type Result = Seat;

    fn start(Setup { random, entries, .. }: Setup<u32>) -> Brawl {
        let (hits, present) = (vec![0; entries.len()], vec![true; entries.len()]);
        Brawl {
            frame: 0,
            length: entries[0],
            random,
            mix: 0,
            hits,
            disorder: 0,
            present,
            chests: Vec::new(),
            walks: vec![(0, 0); entries.len()],
        }
    }

    fn step(&mut self, frame: &Frame<Move>) {
        self.frame += 1;
        assert_eq!(self.frame, frame.number);
        self.mix = self.mix.rotate_left(1) ^ self.random.next_u32();
        for (seat, input) in &frame.inputs {
            let hits = &mut self.hits[usize::from(*seat)];
            match *input {
                Move::Hit(number) => {
                    self.disorder += u32::from(number != *hits + 1);
                    (*hits, self.mix) = (number, self.mix.wrapping_mul(31) ^ number);
                }
                Move::Panic => panic!("as asked"),
                Move::Hold(pace) => self.walks[usize::from(*seat)].0 = pace,
                Move::Chest(_) | Move::Open(_) => {}
            }
        }
        self.walks.iter_mut().for_each(|(pace, distance)| *distance += *pace);
        assert_ne!(self.length, DOOMED, "as booked");
        frame.left.iter().for_each(|&seat| self.present[usize::from(seat)] = false);
        self.chests.extend(
            frame
                .planted
                .iter()
                .filter_map(|it| if let Move::Chest(at) = it { Some(*at) } else { None }),
        );
        self.mix ^= match FAULT.get() {
            Fault::At(at) => u32::from(self.frame == at),
            Fault::From(first) => u32::from(self.frame >= first),
            _ => 0,
        };
    }

    fn result(&self) -> Option<Seat> {
        if let Fault::Forges(first, seat) = FAULT.get()
            && self.frame >= first
        {
            return Some(seat);
        }
        let is_alone = self.present.len() > 1 && self.present.iter().filter(|&&it| it).count() == 1;
        let first = self.present.iter().position(|&it| it).unwrap_or(Seat::MAX.into());
        (self.frame >= self.length || is_alone).then_some(first as Seat)
    }
}

/// The highest total of bids wins. A match of over 100 turns plays itself.
pub struct Bidding {
    random: Random,
    turns_left: u32,
    is_automatic: bool,
    totals: Vec<u32>,
}

impl Turns for Bidding {
    type Entry = u32;
    type Choice = (u32, String);
    type View = String;
    type Event = Vec<u32>;
    type Result = Seat;

    fn start(Setup { random, entries, .. }: Setup<u32>) -> Bidding {
        Bidding {
            random,
            turns_left: entries[0],
            is_automatic: entries[0] > 100,
            totals: vec![0; entries.len()],
        }
    }

    fn view(&self, seat: Option<Seat>) -> String {
        seat.map_or("the table".into(), |seat| format!("hand {seat}"))
    }

    fn must_choose(&self, _: Seat) -> bool {
        !self.is_automatic
    }

    fn check(&self, _: Seat, (bid, plan): &(u32, String)) -> Result<(), String> {
        assert_ne!(plan, "panic at once");
        if *bid <= 9 { Ok(()) } else { Err("too high".into()) }
    }

    fn resolve(&mut self, choices: Vec<Option<(u32, String)>>) -> Vec<Vec<u32>> {
        self.totals.iter_mut().for_each(|total| *total += 1);
        assert!(choices.iter().flatten().all(|(_, plan)| plan != "panic later"));
        let mut bid = |choice: Option<(u32, _)>| match choice {
            None if self.is_automatic => self.random.range(0..=9) as u32,
            choice => choice.map_or(0, |(bid, _)| bid),
        };
        let bids: Vec<_> = choices.into_iter().map(&mut bid).collect();
        self.totals.iter_mut().zip(&bids).for_each(|(total, bid)| *total += bid);
        self.turns_left -= 1;
        vec![bids]
    }

    fn result(&self) -> Option<Seat> {
        let best = (0..self.totals.len()).max_by_key(|&seat| self.totals[seat])?;
        (self.turns_left == 0).then_some(best as Seat)
    }
}
