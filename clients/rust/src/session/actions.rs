//! The methods by which a game acts: updating, steering, sending commands and polling events.

use std::time::Duration;

use glam::IVec2;
use serde::Serialize;
use zonecast_maths::controller::{FULL, Intent};
use zonecast_maths::geometry::with_length;
use zonecast_protocol::pack::Named;
use zonecast_protocol::upstream::{Claim, Upstream};

use super::{Phase, Session};
use crate::outgoing::commands::{self, Volatile};
use crate::world::path_follower::PathFollower;
use crate::{Error, Event, Status, Ticket};

/// What the game does.
impl Session {
    /// Moves time on to `now`: predicts, draws, and queues the inputs, pings and calls that are due.
    pub fn update(&mut self, now: Duration) {
        self.outbox.set_time(now);
        let Some(world) = self.world.as_mut().filter(|_| self.phase == Phase::Welcomed) else {
            return;
        };
        if let Some(number) = world.timeline.ping(now) {
            self.pings = number.wrapping_add(1);
            self.outbox.push(Upstream::Ping(number).encode());
        }
        if self.status == Status::Playing {
            let may_send = self.outbox.allows_input();
            if let Some(input) = world.update(now, &mut self.controls, may_send, &mut self.events) {
                self.stats.inputs_sent += 1;
                self.outbox.push_input(Upstream::Input(input).encode());
            }
            world.timeline.report(&mut self.stats);
        }
        self.commands.transmit(None, &mut self.outbox);
        self.room_client.update(now, &mut self.outbox);
    }

    /// Walks this way from the next tick on, in thousandths of full speed. Zero stops, but leaves
    /// the character to walk its [path](Self::path); anything else ends that.
    ///
    /// ```
    /// # use glam::IVec2;
    /// # use zonecast_client::*;
    /// # fn frame(session: &mut Session) {
    /// session.steer(IVec2::new(0, -500)); // Towards -y, at half speed.
    /// # }
    /// ```
    pub fn steer(&mut self, direction: IVec2) {
        // The server would clamp each axis, which changes the heading.
        let fits = direction == direction.clamp(IVec2::splat(-FULL), IVec2::splat(FULL));
        self.controls.direction = if fits { direction } else { with_length(direction, FULL) };
        let prediction = self.world.as_mut().and_then(|world| world.prediction.as_mut());
        if let Some(prediction) = prediction.filter(|_| direction != IVec2::ZERO) {
            prediction.path_follower = PathFollower::default();
        }
    }

    /// Looks this way, in 256ths of a turn. With `None`, the default, it faces the way it walks.
    ///
    /// ```
    /// # use zonecast_client::*;
    /// # fn frame(session: &mut Session) {
    /// session.face(Some(64)); // Towards +y.
    /// # }
    /// ```
    pub fn face(&mut self, facing: Option<u8>) {
        self.controls.facing = facing;
    }

    /// Jumps on the next tick.
    pub fn jump(&mut self) {
        self.controls.jump = true;
    }

    /// Starts one of the game's abilities on the next update. Returns false if there is none of that name, or it
    /// is cooling down, cannot be paid for, or cannot start as the body is. [`Event::Refused`] follows if the
    /// server disagrees.
    pub fn use_ability(&mut self, name: &str) -> bool {
        let is_free = self.status == Status::Playing && self.controls.ability.is_none();
        let Some(world) = self.world.as_mut().filter(|_| is_free) else { return false };
        let can_start = |&index: &usize| {
            let held = |field: &str| world.me().and_then(|me| me.get::<u64>(field));
            let cost = world.abilities[index].cost.as_ref();
            cost.is_none_or(|(field, amount)| held(field) >= Some((*amount).into()))
                && world.prediction.as_ref().is_some_and(|it| {
                    it.try_ability(index as u8, Intent::default(), world.chunks.view()).is_some()
                })
        };
        let index = world.abilities.iter().position(|it| it.name == name).filter(can_start);
        self.controls.ability = index.map(|it| it as u8);
        if index.is_some_and(|it| world.abilities[it].motion.is_sudden()) {
            world.timeline.hurry();
        }
        index.is_some()
    }

    /// How long it is until an ability has cooled down. `None` if there is none of that name, or no world yet.
    pub fn cooldown(&self, name: &str) -> Option<Duration> {
        let world = self.world.as_ref()?;
        let index = world.abilities.iter().position(|it| it.name == name)?;
        let ticks = world.prediction.as_ref()?.cooldown(index as u8);
        Some(world.rate.period().saturating_mul(ticks.try_into().unwrap_or(u32::MAX)))
    }

    /// Sends a variant of the game's command enum, to run at most once and with no answer. It is
    /// dropped while there is no world to take it, or with a warning if it is
    /// [unsendable](Error::Unsendable). Past the server's rate limit it waits, and a newer one of the
    /// same variant takes its place. One that the game cannot read brings [`Event::BadCommand`].
    ///
    /// ```
    /// # use glam::IVec2;
    /// # use zonecast_client::*;
    /// # #[derive(serde::Serialize)] enum Command { Fire { at: IVec2 } }
    /// # fn shoot(session: &mut Session, target: &Entity) {
    /// session.send(&Command::Fire { at: target.position().truncate() });
    /// # }
    /// ```
    pub fn send(&mut self, command: &impl Serialize) {
        if let Err(error @ Error::Unsendable(_)) = self.send_volatile(command, None) {
            tracing::warn!(%error, "dropped a command");
        }
    }

    /// Like [`send`](Self::send), but an [`Event::Reply`] follows.
    ///
    /// ```
    /// # use zonecast_client::*;
    /// # #[derive(serde::Serialize)] enum Command { Prices }
    /// # fn frame(session: &mut Session) -> Result<(), Error> {
    /// let asked = session.ask(&Command::Prices);
    /// // On a later frame:
    /// if let Some(Event::Reply { ticket, result }) = session.poll_event()
    ///     && ticket == asked
    /// {
    ///     let prices: Vec<u32> = result?.decode()?;
    /// }
    /// # Ok(()) }
    /// ```
    pub fn ask(&mut self, command: &impl Serialize) -> Ticket {
        self.with_ticket(|session, ticket| session.send_volatile(command, Some(ticket)))
    }

    /// Sends a command that runs exactly once, and whose [`Event::Reply`] comes once it is saved.
    /// Calls keep their order. They wait while the world is out of reach, while 64 are unanswered,
    /// and when more would break the server's rate limit.
    ///
    /// ```
    /// # use zonecast_client::*;
    /// # #[derive(serde::Serialize)] enum Command { Give { to: EntityId, gold: u32 } }
    /// # fn give(session: &mut Session, friend: EntityId) {
    /// let ticket = session.call(&Command::Give { to: friend, gold: 10 });
    /// # }
    /// ```
    pub fn call(&mut self, command: &impl Serialize) -> Ticket {
        self.with_ticket(|session, ticket| {
            session.check_open().map_err(|_| Error::Lost)?;
            session.commands.queue(ticket, commands::encode(command, session.outbox.limits)?)?;
            if session.phase == Phase::Welcomed {
                let fresh = session.claim().map(|claim| (ticket, claim));
                session.commands.transmit(fresh, &mut session.outbox);
            }
            Ok(())
        })
    }

    /// Sends a command past the server's limits. It is for the engine's tests of those.
    #[doc(hidden)]
    pub fn send_unchecked(&mut self, command: &impl Serialize) {
        let command = Named::of(command).expect("the command is a variant of an enum");
        self.outbox.push(commands::volatile(0, command, None));
    }

    fn send_volatile(
        &mut self,
        command: &impl Serialize,
        ticket: Option<Ticket>,
    ) -> Result<(), Error> {
        let command = commands::encode(command, self.outbox.limits)?;
        // Until the game has been told of a new map, what it sends was meant for the old one.
        if self.phase != Phase::Welcomed || self.map_changed {
            return Err(Error::Lost);
        }
        if ticket.is_some() {
            self.commands.check_asks()?;
        }
        let command = Volatile { command, claim: self.claim(), ticket };
        self.commands.send(command, &mut self.outbox, &mut self.events);
        Ok(())
    }

    fn with_ticket(&mut self, act: impl FnOnce(&mut Self, Ticket) -> Result<(), Error>) -> Ticket {
        let ticket = self.commands.ticket();
        if let Err(error) = act(self, ticket) {
            self.events.reply(ticket, Err(error));
        }
        ticket
    }

    fn claim(&self) -> Option<Claim> {
        self.world.as_ref()?.claim
    }

    /// The oldest event not yet polled. The latest 4,096 are kept, and every reply.
    pub fn poll_event(&mut self) -> Option<Event> {
        self.events.pop()
    }
}
