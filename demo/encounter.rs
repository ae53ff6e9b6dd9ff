//! A turn-based fight with a monster that shows what it will do next. Striking alone loses;
//! guarding against its heavy blow and saving up for a blast wins.

use zonecast::Random;
use zonecast::rooms::{Booking, Played, RoomKind, Seat, Seating, Setup, TurnRoom, Turns};

use crate::messages::Mail;

const HERO_HP: u32 = 40;
const MONSTER_HP: u32 = 48;
/// Striking or guarding gives one.
const BLAST_MANA: u32 = 3;
const MENDING: u32 = 14;
const PRIZE: u32 = 12;
const AUTOMATIC_PRIZE: u32 = 5;

/// Each species goes through its intents in order.
const SPECIES: [(&str, [FoeIntent; 4]); 3] = [
    ("slime", [FoeIntent::Bite, FoeIntent::Brace, FoeIntent::Crush, FoeIntent::Bite]),
    ("wolf", [FoeIntent::Bite, FoeIntent::Crush, FoeIntent::Bite, FoeIntent::Brace]),
    ("golem", [FoeIntent::Brace, FoeIntent::Crush, FoeIntent::Bite, FoeIntent::Crush]),
];

pub fn room() -> RoomKind {
    let pay = |played: Played<Entry, u32>| Mail::Played {
        prize: played.result,
        stake: 0,
        is_lost: false,
    };
    let seated = |seating: Seating| Mail::Seated(seating.is_seated);
    TurnRoom::<Encounter>::new("encounter", pay).players(1..=1).seating(seated).into()
}

pub fn booking(name: &str, auto: bool) -> Booking {
    Booking::invite("encounter", []).entry(Entry { name: name.into(), auto })
}

#[zonecast::data]
struct Entry {
    name: String,
    auto: bool,
}

#[zonecast::data]
#[derive(Copy, PartialEq)]
enum Choice {
    Strike,
    /// Takes a quarter of a blow, and throws some of a heavy one back.
    Guard,
    /// Goes through a brace.
    Blast,
    /// Drinks the potion.
    Mend,
}

#[zonecast::data]
#[derive(Copy, PartialEq)]
enum FoeIntent {
    Bite,
    Crush,
    /// Takes a third of a strike.
    Brace,
}

#[zonecast::data]
struct View {
    name: String,
    species: String,
    hero: u32,
    monster: u32,
    mana: u32,
    potions: u32,
    intent: FoeIntent,
}

#[zonecast::data]
enum Act {
    Strike,
    Guard,
    Blast,
    Mend,
    Hesitate,
    Bite,
    Crush,
    Riposte,
}

#[zonecast::data]
struct Step {
    act: Act,
    /// The health that it took or gave.
    amount: u32,
    after: View,
}

struct Encounter {
    view: View,
    /// The present one is first.
    intents: [FoeIntent; 4],
    auto: bool,
    random: Random,
}

impl Turns for Encounter {
    type Entry = Entry;
    type Choice = Choice;
    type View = View;
    type Event = Step;
    /// The prize, which is nothing for a loss.
    type Result = u32;

    fn start(Setup { mut random, mut entries, .. }: Setup<Entry>) -> Encounter {
        let Entry { name, auto } = entries.remove(0);
        let (species, intents) = SPECIES[random.range(0..=SPECIES.len() as i32 - 1) as usize];
        let view = View {
            name,
            species: species.into(),
            hero: HERO_HP,
            monster: MONSTER_HP,
            mana: 1,
            potions: 1,
            intent: intents[0],
        };
        Encounter { view, intents, auto, random }
    }

    fn view(&self, _: Option<Seat>) -> View {
        self.view.clone()
    }

    fn must_choose(&self, _: Seat) -> bool {
        !self.auto
    }

    fn check(&self, _: Seat, choice: &Choice) -> Result<(), String> {
        match choice {
            Choice::Blast if self.view.mana < BLAST_MANA => {
                Err(format!("A blast takes {BLAST_MANA} mana"))
            }
            Choice::Mend if self.view.potions == 0 => Err("You have no potion left".into()),
            _ => Ok(()),
        }
    }

    fn resolve(&mut self, choices: Vec<Option<Choice>>) -> Vec<Step> {
        let choice = if self.auto { Some(self.sensible()) } else { choices[0] };
        let mut steps = vec![self.act(choice)];
        if self.view.monster > 0 {
            steps.extend(self.answer(choice == Some(Choice::Guard)));
        }
        self.intents.rotate_left(1);
        self.view.intent = self.intents[0];
        steps
    }

    fn result(&self) -> Option<u32> {
        match (self.view.hero, self.view.monster) {
            (0, _) => Some(0),
            (_, 0) => Some(if self.auto { AUTOMATIC_PRIZE } else { PRIZE }),
            _ => None,
        }
    }
}

impl Encounter {
    fn sensible(&self) -> Choice {
        match self.view {
            View { intent: FoeIntent::Crush, .. } => Choice::Guard,
            View { mana: BLAST_MANA.., .. } => Choice::Blast,
            View { hero: ..=12, potions: 1.., .. } => Choice::Mend,
            _ => Choice::Strike,
        }
    }

    fn roll(&mut self, least: u32) -> u32 {
        least + self.random.range(0..=2) as u32
    }

    fn step(&self, act: Act, amount: u32) -> Step {
        Step { act, amount, after: self.view.clone() }
    }

    fn wound_monster(&mut self, act: Act, amount: u32) -> Step {
        self.view.monster = self.view.monster.saturating_sub(amount);
        self.step(act, amount)
    }

    fn act(&mut self, choice: Option<Choice>) -> Step {
        if matches!(choice, Some(Choice::Strike | Choice::Guard)) {
            self.view.mana = (self.view.mana + 1).min(BLAST_MANA);
        }
        match choice {
            None => self.step(Act::Hesitate, 0),
            Some(Choice::Guard) => self.step(Act::Guard, 0),
            Some(Choice::Strike) => {
                let is_braced = self.view.intent == FoeIntent::Brace;
                let amount = self.roll(5) / if is_braced { 3 } else { 1 };
                self.wound_monster(Act::Strike, amount)
            }
            Some(Choice::Blast) => {
                self.view.mana -= BLAST_MANA;
                let amount = self.roll(15);
                self.wound_monster(Act::Blast, amount)
            }
            Some(Choice::Mend) => {
                let amount = MENDING.min(HERO_HP - self.view.hero);
                self.view.hero += amount;
                self.view.potions -= 1;
                self.step(Act::Mend, amount)
            }
        }
    }

    fn answer(&mut self, is_guarded: bool) -> Vec<Step> {
        let (act, blow) = match self.view.intent {
            FoeIntent::Bite => (Act::Bite, self.roll(5)),
            FoeIntent::Crush => (Act::Crush, self.roll(14)),
            FoeIntent::Brace => return Vec::new(),
        };
        let amount = if is_guarded { blow / 4 } else { blow };
        self.view.hero = self.view.hero.saturating_sub(amount);
        let mut steps = vec![self.step(act, amount)];
        if is_guarded && self.view.intent == FoeIntent::Crush && self.view.hero > 0 {
            steps.push(self.wound_monster(Act::Riposte, blow / 3));
        }
        steps
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn prize(seed: u64, auto: bool, choice: Option<Choice>) -> Option<u32> {
        let entry = Entry { name: String::new(), auto };
        let mut fight = Encounter::start(Setup::new(Random::new(&[seed]), vec![entry]));
        (0..100).find_map(|_| {
            fight.resolve(vec![choice]);
            fight.result()
        })
    }

    #[test]
    fn sensible_play_always_wins_and_striking_alone_or_walking_off_never_does() {
        for seed in 0..2_000 {
            assert_eq!(prize(seed, true, None), Some(AUTOMATIC_PRIZE), "seed {seed}");
            assert_eq!(prize(seed, false, Some(Choice::Strike)), Some(0), "seed {seed}");
            assert_eq!(prize(seed, false, None), Some(0), "seed {seed}");
        }
    }
}
