//! A match, frame by frame. Lengths are metres from the middle, and times are frames.

use zonecast::Random;
use zonecast::fixed::{Fixed, Vec2};
use zonecast::rooms::{Frame, Lockstep, Seat, Setup};

use super::computer;
use super::wizard::{FIRE, FIREBALL_SPEED, FULL_HP, Fireball, Held, Wizard, direction};

const COUNTDOWN: u32 = 150;
/// A match goes on this long after it is decided, so that the last fall is seen.
const CODA: u32 = 60;
const RISE_AFTER: u32 = 90;

const FLOOR: Fixed = Fixed::from_ratio(17, 2);
/// The floor is gone by this frame, so every match ends.
const FLOODED: u32 = 3_300;
const SINKING: u32 = 2_700;
/// A spar has its own end, and keeps this much.
const SPAR_FLOOR: Fixed = Fixed::from_int(5);
/// Lava takes a point of health once in so many frames.
const BURN_EVERY: u32 = 4;
const START: Fixed = Fixed::from_int(5);
const SHOULDERS: Fixed = Fixed::from_ratio(9, 10);

const FIREBALL_LIFE: u32 = 80;
const RELOAD: u32 = 34;
const DAMAGE: u32 = 8;
/// How near a fireball hits a wizard, or another's fireball.
const REACH: Fixed = Fixed::from_ratio(7, 10);
const CLASH: Fixed = Fixed::from_ratio(45, 100);
const SPARK_LIFE: u32 = 36;

const COMPUTER_PRIZE: u32 = 15;
/// What each rival puts up. The winner's prize is the others' stakes, so no gold is made.
pub const STAKE: u32 = 25;

#[zonecast::data]
pub struct Entry {
    pub name: String,
    /// The length of a spar. All of a match's players bring the same.
    pub frames: Option<u32>,
    /// What this player has put up.
    #[serde(default)]
    pub stake: u32,
}

#[zonecast::data]
pub struct Verdict {
    /// Nobody, in a draw. The computer's seat is 1.
    pub winner: Option<Seat>,
    pub prize: u32,
}

/// Where something has just happened. A page that draws its effects from these loses them when a
/// rollback undoes their cause, and never shows one twice.
#[zonecast::data]
struct Spark {
    at: Vec2,
    frame: u32,
    /// Who was hit, if anyone.
    victim: Option<Seat>,
}

#[zonecast::data]
pub struct Arena {
    frame: u32,
    random: Random,
    /// Whether the second wizard is the computer.
    solo: bool,
    /// In a spar the fallen rise again, and nobody is paid.
    spar: bool,
    /// The last frame, once that is known.
    last: Option<u32>,
    winner: Option<Seat>,
    /// The radius of what is not yet lava.
    floor: Fixed,
    pub wizards: Vec<Wizard>,
    fireballs: Vec<Fireball>,
    sparks: Vec<Spark>,
}

impl Lockstep for Arena {
    type Entry = Entry;
    type Input = Held;
    type Result = Verdict;

    fn start(Setup { random, entries, .. }: Setup<Entry>) -> Arena {
        let count = entries.len().max(2) as i32;
        let wizard = |seat: i32| {
            let aim = 256 * seat / count;
            let at = direction(aim + 128) * START;
            Wizard { at, aim: aim as u8, hp: FULL_HP, ..Wizard::default() }
        };
        Arena {
            frame: 0,
            random,
            solo: entries.len() == 1,
            spar: entries[0].frames.is_some(),
            last: entries[0].frames,
            winner: None,
            floor: FLOOR,
            wizards: (0..count).map(wizard).collect(),
            fireballs: Vec::new(),
            sparks: Vec::new(),
        }
    }

    fn step(&mut self, frame: &Frame<Held>) {
        self.frame = frame.number;
        for &(seat, held) in &frame.inputs {
            self.hold(seat, held);
        }
        for &seat in &frame.left {
            let wizard = &mut self.wizards[usize::from(seat)];
            wizard.gone = true;
            wizard.hurt(FULL_HP, self.frame);
        }
        if self.frame > COUNTDOWN {
            self.think();
            self.move_wizards();
            self.part_wizards();
            self.move_fireballs();
            self.flood();
        }
        self.sparks.retain(|spark| self.frame < spark.frame + SPARK_LIFE);
        self.judge();
    }

    fn result(&self) -> Option<Verdict> {
        let prize = match (self.spar, self.solo) {
            (true, _) => 0,
            (false, true) => COMPUTER_PRIZE,
            (false, false) => STAKE * (self.wizards.len() as u32 - 1),
        };
        (self.last == Some(self.frame)).then_some(Verdict { winner: self.winner, prize })
    }
}

impl Arena {
    fn hold(&mut self, seat: Seat, held: Held) {
        let wizard = &mut self.wizards[usize::from(seat)];
        (wizard.walk, wizard.aim, wizard.buttons) = held;
    }

    /// The winner is not to fall while the last fall is shown.
    fn is_decided(&self) -> bool {
        !self.spar && self.last.is_some()
    }

    fn think(&mut self) {
        if self.solo && self.frame.is_multiple_of(computer::REACTION) {
            let Arena { wizards, fireballs, floor, frame, random, .. } = self;
            let held =
                computer::decide([&wizards[0], &wizards[1]], fireballs, *floor, *frame, random);
            self.hold(1, held);
        }
    }

    fn move_wizards(&mut self) {
        for (wizard, owner) in self.wizards.iter_mut().zip(0..) {
            if !wizard.is_up() {
                if self.spar && !wizard.gone && self.frame >= wizard.fell + RISE_AFTER {
                    wizard.at = direction(self.random.range(0..=255)) * Fixed::from_int(3);
                    (wizard.velocity, wizard.hp) = (Vec2::ZERO, FULL_HP);
                }
                continue;
            }
            wizard.advance();
            if wizard.buttons & FIRE != 0 && wizard.reload == 0 && !wizard.is_dashing() {
                wizard.reload = RELOAD;
                let way = wizard.facing();
                let at = wizard.at + way * CLASH;
                self.fireballs.push(Fireball { owner, at, way, life: FIREBALL_LIFE });
            }
        }
    }

    fn part_wizards(&mut self) {
        for second in 1..self.wizards.len() {
            let (earlier, later) = self.wizards.split_at_mut(second);
            let b = &mut later[0];
            for a in earlier {
                let overlap = SHOULDERS - a.at.distance(b.at);
                if a.is_up() && b.is_up() && overlap > Fixed::ZERO {
                    let push = (b.at - a.at).normalize() * (overlap / Fixed::from_int(2));
                    (a.at, b.at) = (a.at - push, b.at + push);
                }
            }
        }
    }

    fn move_fireballs(&mut self) {
        let frame = self.frame;
        for ball in &mut self.fireballs {
            ball.at += ball.way * FIREBALL_SPEED;
            ball.life -= 1;
        }
        for second in 1..self.fireballs.len() {
            let (earlier, later) = self.fireballs.split_at_mut(second);
            let b = &mut later[0];
            for a in earlier {
                if a.life > 0 && b.life > 0 && a.owner != b.owner && a.at.distance(b.at) < CLASH {
                    (a.life, b.life) = (0, 0);
                    self.sparks.push(Spark { at: a.at, frame, victim: None });
                }
            }
        }
        let damage = if self.is_decided() { 0 } else { DAMAGE };
        for ball in &mut self.fireballs {
            for (wizard, seat) in self.wizards.iter_mut().zip(0..) {
                let can_hit = ball.life > 0 && ball.owner != seat && wizard.is_up();
                if !can_hit || ball.at.distance(wizard.at) >= REACH {
                    continue;
                }
                let victim = (!wizard.is_dashing()).then_some(seat);
                self.sparks.push(Spark { at: ball.at, frame, victim });
                if victim.is_none() {
                    // A dash sends it back at whoever threw it.
                    (ball.owner, ball.way, ball.life) =
                        (seat, Vec2::ZERO - ball.way, FIREBALL_LIFE);
                    continue;
                }
                ball.life = 0;
                wizard.hurt(damage, frame);
                // The wounded fly farther.
                let blow = Fixed::from_ratio(500 - 3 * wizard.hp as i32, 1000);
                wizard.velocity += ball.way * blow;
            }
        }
        self.fireballs.retain(|ball| ball.life > 0);
    }

    fn flood(&mut self) {
        if self.is_decided() {
            return;
        }
        let left = FLOODED.saturating_sub(self.frame).min(SINKING);
        let least = if self.spar { SPAR_FLOOR } else { Fixed::ZERO };
        self.floor = (FLOOR * Fixed::from_ratio(left as i32, SINKING as i32)).max(least);
        if self.frame.is_multiple_of(BURN_EVERY) {
            for wizard in self.wizards.iter_mut().filter(|it| it.at.length() >= self.floor) {
                wizard.hurt(1, self.frame);
            }
        }
    }

    /// The last one up wins, or in a spar, whoever has stayed and fallen least.
    fn judge(&mut self) {
        if self.is_decided() {
            return;
        }
        let fewest = self.wizards.iter().filter(|it| !it.gone).map(|it| it.falls).min();
        let leads = |it: &Wizard| match self.spar {
            true => !it.gone && Some(it.falls) == fewest,
            false => it.is_up(),
        };
        let leaders: Vec<Seat> =
            self.wizards.iter().zip(0..).filter(|(it, _)| leads(it)).map(|it| it.1).collect();
        self.winner = (leaders.len() == 1).then(|| leaders[0]);
        if !self.spar && leaders.len() <= 1 {
            self.last = Some(self.frame + CODA);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn arena(seed: u64, players: usize, frames: Option<u32>) -> Arena {
        let entries = vec![Entry { name: String::new(), frames, stake: 0 }; players];
        Arena::start(Setup::new(Random::new(&[seed]), entries))
    }

    /// Plays with any bytes at all for inputs, for a minute at most.
    fn brawl(mut arena: Arena, seed: u64, players: usize) -> (u32, Verdict) {
        let mut random = Random::new(&[seed, 1]);
        for number in 1..=FLOODED + FULL_HP * BURN_EVERY + CODA {
            let mut frame = Frame::new(number);
            let [seat, walk, aim, buttons] = random.next_u32().to_le_bytes();
            if random.chance(20) {
                frame.inputs.push((seat % players as u8, (walk, aim, buttons)));
            }
            arena.step(&frame);
            if let Some(verdict) = arena.result() {
                return (number, verdict);
            }
        }
        panic!("the match of seed {seed} did not end");
    }

    #[test]
    fn every_match_ends_and_has_a_prize() {
        for seed in 0..40 {
            let players = seed as usize % 4 + 1;
            let (_, verdict) = brawl(arena(seed, players, None), seed, players);
            assert_eq!(verdict.prize, [15, 25, 50, 75][players - 1], "seed {seed}");
        }
    }

    #[test]
    fn a_spar_lasts_as_long_as_was_asked_and_pays_nothing() {
        for frames in [60, 3_000] {
            let (played, verdict) = brawl(arena(1, 3, Some(frames)), 1, 3);
            assert_eq!((played, verdict.prize), (frames, 0));
        }
    }

    #[test]
    fn leaving_forfeits() {
        let (mut arena, mut frame) = (arena(1, 2, None), Frame::new(1));
        frame.left.push(0);
        arena.step(&frame);
        assert_eq!(brawl(arena, 1, 2).1.winner, Some(1));
    }
}
