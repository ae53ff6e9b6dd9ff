//! The player's side of a character: who is logged in, the inputs and commands that are not yet due,
//! and the ledger that makes each call run once. It crosses borders with the character.

use std::collections::VecDeque;
use std::time::Duration;

use glam::IVec2;
use serde::{Deserialize, Serialize};
use zonecast_maths::geometry::distance_squared;
use zonecast_protocol::changes::Private;
use zonecast_protocol::close::Close;
use zonecast_protocol::downstream::{BAD_COMMAND, Own, Verdict};
use zonecast_protocol::link::Command;
use zonecast_protocol::saved::Character;
use zonecast_protocol::upstream::{Delivery, Input};
use zonecast_protocol::{EntityId, Session, Space, Tick, TickRate};

use crate::body::BodyState;
use crate::game::Persona;
use crate::senses::Traces;
use crate::throttle::Usage;

/// A held direction lapses after this, so a frozen tab does not walk on for ever.
const HOLD: Duration = Duration::from_millis(2_500);
/// Inputs stamped further ahead than this come from a wrong clock, and apply at once.
const MAX_LEAD: Duration = Duration::from_secs(2);
/// The most inputs, and the most commands, that wait for their tick. Past it the oldest run early.
const BACKLOG: usize = 64;
/// The most commands that wait because their character has used its share. Past it they are refused,
/// volatile ones first. An honest client's calls always fit.
const MAX_THROTTLED: usize = 2 * BACKLOG;
/// A volatile command is refused after this, since it mattered only then.
const MAX_WAIT: Duration = Duration::from_secs(1);
/// With this many waiting in an overloaded world, the gateway is asked to refuse volatile commands for
/// so long, which spares it and the world the work of passing them on.
const BACK_OFF: (usize, Duration) = (8, Duration::from_millis(500));
/// A client is told its body at least this often while it moves, so it can drop old inputs.
const OWN_INTERVAL: Duration = Duration::from_secs(2);
/// And after this many millimetres, because it reads motion records relative to that position.
pub(crate) const OWN_DISTANCE: i64 = 16_000;

/// What to do with a command that is due.
pub(crate) enum Admission {
    Run,
    /// It has run before, with this result.
    Repeat(u64, Verdict),
    /// It is ahead of one that was lost. The client sends both again after its next welcome.
    Ignore,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Pilot {
    pub character: Character,
    pub session: Option<Session>,
    pub marks: Vec<EntityId>,
    pub persona: Persona,
    pub traces: Traces,
    /// Whether anyone has logged in since it came into the world.
    pub has_joined: bool,
    pub usage: Usage,
    /// Its gateway refuses volatile commands until then.
    throttled_until: Tick,
    /// When the character goes offline, if nobody is logged in.
    leaves_at: Tick,
    inputs: VecDeque<Input>,
    commands: VecDeque<Command>,
    /// The last input queued, and the last applied.
    received: u64,
    ack: u64,
    lapses_at: Option<Tick>,
    /// What the client was last told of its body; `None` if its prediction may be wrong.
    told: Option<Own>,
    /// Whether this login has sent an input or a command, which shows that it has been welcomed.
    #[serde(default)]
    is_welcomed: bool,
    /// The map of that welcome, if it has left that. Its gateway then logs it in again, unless it is
    /// back before the gateway has seen it go.
    left_space: Option<Space>,
}

impl Pilot {
    pub fn new(character: Character) -> Pilot {
        Pilot {
            persona: Persona {
                name: character.name.clone(),
                stays_until: Tick(0),
                left_at: None,
                quiet_at: Tick(0),
            },
            traces: Traces::default(),
            has_joined: false,
            usage: Usage::default(),
            throttled_until: Tick(0),
            character,
            session: None,
            marks: Vec::new(),
            leaves_at: Tick(0),
            inputs: VecDeque::new(),
            commands: VecDeque::new(),
            received: 0,
            ack: 0,
            lapses_at: None,
            told: None,
            is_welcomed: false,
            left_space: None,
        }
    }

    /// Logs `session` in, and returns the one it replaces.
    pub fn attach(
        &mut self,
        session: Session,
        resume: Option<u64>,
    ) -> Result<Option<Session>, Close> {
        let ledger = &mut self.character;
        // A stream above ours is from before an older snapshot was restored.
        match resume.unwrap_or(ledger.stream + 1) {
            stream if stream < ledger.stream => return Err(replaced()),
            stream if stream > ledger.stream => {
                (ledger.stream, ledger.last_call, ledger.replies) = (stream, 0, Vec::new());
            }
            _ => {}
        }
        self.inputs.clear();
        self.commands.clear();
        (self.received, self.ack, self.lapses_at, self.told) = (0, 0, None, None);
        (self.is_welcomed, self.left_space) = (false, None);
        Ok(self.session.replace(session))
    }

    /// The character goes to another map, where no input for this one may apply.
    pub fn leave_map(&mut self, from: Space, to: Space) {
        self.inputs.clear();
        self.ack = self.received;
        self.left_space = self.left_space.or(Some(from)).filter(|&it| self.is_welcomed && it != to);
    }

    /// Whether a command was meant for a map that it has left. A call runs all the same.
    pub fn is_stale(&self, command: &Command) -> bool {
        self.left_space.is_some() && matches!(command.delivery, Delivery::Volatile { .. })
    }

    pub fn detach(&mut self, leaves_at: Tick) {
        (self.session, self.leaves_at) = (None, leaves_at);
        self.inputs.clear();
    }

    pub fn is_offline(&self, now: Tick) -> bool {
        self.session.is_none()
            && now >= self.leaves_at.max(self.persona.stays_until)
            && self.commands.is_empty()
    }

    pub fn queue_input(&mut self, mut input: Input, now: Tick, rate: TickRate) {
        // Inputs that were on their way when the login started over have the old numbering.
        if input.seq != self.received + 1 {
            return;
        }
        (self.received, self.is_welcomed) = (input.seq, true);
        if self.left_space.is_some() {
            return self.ack = input.seq;
        }
        if input.tick > now + rate.ticks(MAX_LEAD) {
            input.tick = Tick(0);
        }
        self.inputs.push_back(input);
    }

    /// Applies the inputs that are due. However many there are, the body moves once a tick.
    pub fn steer(&mut self, body: &mut BodyState, now: Tick, rate: TickRate) {
        self.persona.left_at = self.session.is_none().then(|| self.persona.left_at.unwrap_or(now));
        let overflow = self.inputs.len().saturating_sub(BACKLOG);
        let due =
            self.inputs.iter().rposition(|input| input.tick <= now).map_or(0, |last| last + 1);
        for input in self.inputs.drain(..due.max(overflow)) {
            let jump = body.intent.jump || input.intent.jump;
            body.intent = input.intent;
            body.intent.jump = jump;
            self.ack = input.seq;
            self.lapses_at =
                (input.intent.direction != IVec2::ZERO).then(|| now + rate.ticks(HOLD));
            if input.tick != now {
                self.told = None;
            }
        }
        if self.lapses_at.take_if(|lapses_at| now >= *lapses_at).is_some() {
            body.intent.direction = IVec2::ZERO;
            self.told = None;
        }
    }

    pub fn queue_command(&mut self, command: Command) {
        self.is_welcomed = true;
        self.is_welcomed = true;
        self.commands.push_back(command);
    }

    pub fn has_command_due(&self, now: Tick) -> bool {
        let overflows = self.commands.len() > BACKLOG;
        self.commands
            .front()
            .is_some_and(|command| overflows || command.client_view.at.ceil() <= now)
    }

    /// The next command that is due, in the order they were sent.
    pub fn next_command(&mut self, now: Tick) -> Option<Command> {
        self.has_command_due(now).then(|| self.commands.pop_front())?
    }

    /// While none may run, the next command that cannot go on waiting.
    pub fn next_to_refuse(&mut self, now: Tick, rate: TickRate) -> Option<Command> {
        let is_volatile = |it: &Command| matches!(it.delivery, Delivery::Volatile { .. });
        let volatile = self.commands.iter().position(is_volatile);
        let is_old = |&index: &usize| {
            self.commands[index].client_view.at.ceil() + rate.ticks(MAX_WAIT) < now
        };
        match self.commands.len() > MAX_THROTTLED {
            true => self.commands.remove(volatile.unwrap_or(0)),
            false => self.commands.remove(volatile.filter(is_old)?),
        }
    }

    /// While none may run in an overloaded world, what to tell its gateway.
    pub fn back_off(&mut self, now: Tick, rate: TickRate) -> Option<Private> {
        (self.commands.len() >= BACK_OFF.0 && now >= self.throttled_until).then(|| {
            self.throttled_until = now + rate.ticks(BACK_OFF.1);
            Private::Throttled(self.throttled_until)
        })
    }

    pub fn admit(&mut self, delivery: Delivery) -> Admission {
        let Delivery::Durable { seq, ack } = delivery else { return Admission::Run };
        let ledger = &mut self.character;
        ledger.last_call = ledger.last_call.max(ack);
        ledger.replies.retain(|&(answered, _)| answered > ack);
        match ledger.replies.iter().find(|&&(answered, _)| answered == seq) {
            Some((_, verdict)) => Admission::Repeat(seq, verdict.clone()),
            None if seq == ledger.last_call + 1 => Admission::Run,
            None => Admission::Ignore,
        }
    }

    /// Notes a command's result, and returns what to tell the client.
    pub fn conclude(&mut self, delivery: Delivery, mut verdict: Verdict) -> Option<Private> {
        if let Err(reason) = &mut verdict {
            // A reason can quote the command, and 64 of them are saved with the character.
            reason.truncate(reason.floor_char_boundary(256));
        }
        match delivery {
            Delivery::Durable { seq, .. } => {
                self.character.last_call = seq;
                self.character.replies.push((seq, verdict.clone()));
                Some(Private::Reply(seq, verdict))
            }
            // No answer was asked for, but the page's author has to hear of a mistake.
            Delivery::Volatile { reference: 0 } => {
                let is_mistake = verdict.as_ref().is_err_and(|it| it.starts_with(BAD_COMMAND));
                is_mistake.then_some(Private::Answer(0, verdict))
            }
            Delivery::Volatile { reference } => Some(Private::Answer(reference, verdict)),
        }
    }

    /// The game has changed the body in a way the client cannot have predicted.
    pub fn surprise(&mut self) {
        self.told = None;
    }

    /// The truth about the body at the end of `now`, if the client needs it.
    pub fn own(&mut self, body: &BodyState, now: Tick, rate: TickRate) -> Option<Own> {
        let needed = self.told.is_none_or(|told| {
            let news = told.kinetics != body.kinetics || told.ack != self.ack;
            let travelled = distance_squared(told.kinetics.position.truncate(), body.ground());
            news && now.since(told.tick) >= rate.ticks(OWN_INTERVAL)
                || travelled > OWN_DISTANCE.pow(2)
        });
        needed.then(|| {
            *self.told.insert(Own {
                tick: now,
                ack: self.ack,
                kinetics: body.kinetics,
                direction: body.intent.direction,
                facing: body.intent.facing,
                snaps: body.snaps,
                movement: body.movement,
            })
        })
    }
}

pub(crate) fn replaced() -> Close {
    Close::new(Close::REPLACED, "this character has logged in somewhere else")
}

#[cfg(test)]
mod tests {
    use zonecast_maths::controller::Intent;
    use zonecast_protocol::saved::TokenHash;

    use super::*;
    use crate::game::Body;

    #[test]
    fn inputs_are_acknowledged_and_calls_run_once_across_every_power_of_two() {
        let rate = TickRate::default();
        for start in [15, 16, 31, 32].map(|power| (1u64 << power) - 3) {
            let character = Character {
                token: TokenHash([0; 32]),
                name: "".into(),
                stream: 1,
                last_call: start,
                replies: Vec::new(),
            };
            let mut pilot = Pilot { received: start, ..Pilot::new(character) };
            let mut body = BodyState::standing(IVec2::ZERO, Body::new().movement(rate), true);
            for seq in start + 1..start + 7 {
                let (now, intent) = (Tick(seq), Intent { facing: seq as u8, ..Intent::default() });
                pilot.queue_input(Input { seq, tick: now.back(1), intent }, now, rate);
                pilot.steer(&mut body, now, rate);
                assert_eq!(
                    pilot.own(&body, now, rate).map(|own| (own.ack, own.facing)),
                    Some((seq, seq as u8))
                );

                let call = Delivery::Durable { seq, ack: seq - 1 };
                assert!(matches!(pilot.admit(call), Admission::Run));
                pilot.conclude(call, Err("no".into()));
                assert!(matches!(pilot.admit(call), Admission::Repeat(..)));
            }
        }
    }
}
