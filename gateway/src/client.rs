//! One connection's login, and the news that it may not hear until the disk has it.

use std::collections::VecDeque;
use std::net::IpAddr;
use std::time::Duration;

use zonecast_protocol::account::Secret;
use zonecast_protocol::changes::Private;
use zonecast_protocol::close::Close;
use zonecast_protocol::downstream::{Downstream, Own, PATCHES, READY, Reliable, Welcome};
use zonecast_protocol::link::{Connected, Login, SessionMessage, WorldInfo};
use zonecast_protocol::room::{LobbyMessage, ROOMS};
use zonecast_protocol::upstream::{BURST_SECONDS, Hello};
use zonecast_protocol::{EntityId, Group, Raw, SessionId, Tick, VERSION};

use crate::events::Events;
use crate::limits::{Limits, RateLimiter};
use crate::view::{Notices, Scratch, Stage, View};

const SECOND: Duration = Duration::from_secs(1);
/// The most news that may wait for the disk. Past it, the client starts over.
const MAX_HELD: usize = 4096;
/// A client syncs its clock with a few quick pings after each welcome.
const PING_BURST: u32 = 8;
/// A client is told of this many bad commands that asked for no answer, and then of one a second.
const MISTAKE_BURST: u32 = 8;

#[derive(Debug, Default)]
pub(crate) struct Client {
    /// Unless it is loopback.
    pub address: Option<IpAddr>,
    /// Whether it has crossed the internet unencrypted.
    pub is_cleartext: bool,
    /// Set by the hello.
    pub login: Option<Box<Login>>,
    /// The game's number for the client's version.
    version: u32,
    /// Set by an account request, after which it has no more to say.
    pub has_petitioned: bool,
    /// A token made for this client, until a welcome has carried it.
    pub new_token: Option<Secret>,
    /// Whether it can get that token again on another connection.
    pub has_nonce: bool,
    takes_patches: bool,
    pub takes_rooms: bool,
    says_ready: bool,
    /// How many welcomes it has been sent, and how many it says that it has read.
    welcomes: u64,
    pub welcomes_read: u64,
    pub session: Option<SessionId>,
    /// Set by the welcome.
    pub view: Option<View>,
    held: VecDeque<(Tick, Private)>,
    /// The body's state, if it comes before the welcome.
    early_own: Option<Own>,
    /// Its character and that one's groups, as of this world's last news of them.
    addressee: Option<(EntityId, Vec<Group>)>,
    /// What was addressed to it while it had no view: on logging in, or between two maps.
    early_events: Notices,
    /// Until this tick, the world has no time for its volatile commands.
    pub throttled_until: Tick,
    messages: RateLimiter,
    commands: RateLimiter,
    pings: RateLimiter,
    mistakes: RateLimiter,
    /// The latest measurements, newest first.
    round_trips: [Duration; 3],
}

fn meter(
    allowance: &mut RateLimiter,
    now: Duration,
    (rate, seconds): (u32, u32),
    what: &str,
) -> Result<(), Close> {
    match allowance.take(now, rate, SECOND, seconds) {
        true => Ok(()),
        false => {
            let setting = format!("limits.{what}_per_second");
            Err(Close::limit(Close::FLOOD, format!("over {rate} {what} a second"), &setting))
        }
    }
}

impl Client {
    pub fn new(address: Option<IpAddr>, is_cleartext: bool) -> Client {
        Client { address, is_cleartext, ..Client::default() }
    }

    /// How its connection stands, if it is playing.
    pub fn connected(&self) -> Option<Connected> {
        let id = self.character().filter(|_| self.session.is_some())?;
        Some(Connected { id, round_trip: self.round_trips[0], address: self.address })
    }

    /// Whether it is new enough for this world.
    pub fn check_version(&self, WorldInfo { oldest_client, .. }: &WorldInfo) -> Result<(), Close> {
        if self.version < *oldest_client {
            let reason = format!(
                "the game needs client {oldest_client} or later, and this is {}; reload the page",
                self.version
            );
            return Err(Close::new(Close::VERSION, reason));
        }
        Ok(())
    }

    /// Counts a message against the rate limit. While the way to the world `is_congested`, a burst is a
    /// flood: many at once would overflow it, and then everyone would start over.
    pub fn admit(
        &mut self,
        now: Duration,
        limits: &Limits,
        is_congested: bool,
    ) -> Result<(), Close> {
        let seconds = if is_congested { 1 } else { BURST_SECONDS };
        meter(&mut self.messages, now, (limits.messages_per_second, seconds), "messages")
    }

    pub fn admit_command(&mut self, now: Duration, limits: &Limits) -> Result<(), Close> {
        meter(&mut self.commands, now, (limits.commands_per_second, BURST_SECONDS), "commands")
    }

    /// Whether what it sends was meant for the map of an earlier welcome.
    pub fn is_on_old_map(&self) -> bool {
        self.says_ready && self.welcomes > self.welcomes_read.max(1)
    }

    /// Its character, once the world has named it.
    pub fn character(&self) -> Option<EntityId> {
        self.addressee.as_ref().map(|&(id, _)| id)
    }

    /// What tells the rooms that it has been welcomed, if it can be in one.
    pub fn arrival(&self, tick: Tick) -> Option<(SessionId, SessionMessage)> {
        let action = SessionMessage::Room(LobbyMessage::LoggedIn(self.character()?, tick));
        Some((self.session.filter(|_| self.takes_rooms)?, action))
    }

    /// Whether to answer a ping. Pongs come out of the budget, and must not be able to exhaust it.
    pub fn admit_ping(&mut self, now: Duration) -> bool {
        self.pings.take(now, 1, SECOND, PING_BURST)
    }

    /// Whether to tell it of a bad command. A page that sends one with each picture must not spend its
    /// whole budget on hearing so.
    pub fn admit_mistake(&mut self, now: Duration) -> bool {
        self.mistakes.take(now, 1, SECOND, MISTAKE_BURST)
    }

    pub fn greet(
        &mut self,
        hello: Hello,
        mint: impl FnOnce() -> Result<String, Close>,
    ) -> Result<(), Close> {
        self.takes_patches = hello.capabilities.iter().any(|name| name == PATCHES);
        self.takes_rooms = hello.capabilities.iter().any(|name| name == ROOMS);
        self.says_ready = hello.capabilities.iter().any(|name| name == READY);
        let is_new = hello.token.is_none();
        self.has_nonce = hello.nonce.is_some();
        let token = match hello.token {
            Some(token) => token,
            // Minting is also what counts a guest against its address.
            None => {
                let minted = mint()?;
                Secret(hello.nonce.map_or(minted, |nonce| hex::encode(&nonce.hash().0[..16])))
            }
        };
        self.version = hello.client;
        self.login = Some(Box::new(Login {
            token: token.hash(),
            is_new,
            name: hello.name,
            character: hello.character,
            id: hello.id,
            is_repeat: false,
            address: self.address,
            stream: hello.stream,
        }));
        self.new_token = is_new.then_some(token);
        Ok(())
    }

    pub fn record_round_trip(&mut self, round_trip: Duration) {
        self.round_trips.rotate_right(1);
        self.round_trips[0] = round_trip;
    }

    /// The slowest recent round trip, since an honest shot refused costs more than a late one granted.
    pub fn round_trip(&self) -> Duration {
        self.round_trips.into_iter().max().unwrap_or_default()
    }

    /// Forgets everything that belongs to the session, and returns it.
    pub fn reset(&mut self) -> Option<SessionId> {
        (self.view, self.early_own, self.pings) = Default::default();
        self.held.clear();
        self.throttled_until = Tick(0);
        self.session.take()
    }

    /// The world has gone, and what it told may not have been saved.
    pub fn forget_world(&mut self) {
        (self.addressee, self.early_events) = Default::default();
    }

    /// Takes this tick's events. Returns false if the character has gone to another map.
    pub fn follow(&mut self, stage: Stage<'_>, events: &Events, scratch: &mut Scratch) -> bool {
        let follows = self.view.as_mut().map(|view| view.follow(stage, events, scratch));
        if follows == Some(true) {
            return true;
        }
        if let Some(view) = &mut self.view {
            self.early_events = view.messages.salvage();
        }
        if let Some((id, groups)) = &self.addressee {
            let addressed = events.find(*id, groups, None, &mut scratch.events);
            addressed
                .filter(|it| it.event.reliable)
                .for_each(|it| self.early_events.push(it.clone()));
        }
        follows.is_none()
    }

    pub fn is_overwhelmed(&self) -> bool {
        self.held.len() > MAX_HELD
            || self.view.as_ref().is_some_and(|view| view.messages.is_overwhelmed())
    }

    pub fn is_holding(&self) -> bool {
        !self.held.is_empty()
    }

    /// Takes news of tick `tick` from the character's zone.
    pub fn hear(&mut self, tick: Tick, news: Private) {
        match (&news, &mut self.addressee) {
            (Private::Attached { id, .. }, addressee) => *addressee = Some((*id, Vec::new())),
            (Private::Groups(groups), Some((_, known))) => known.clone_from(groups),
            _ => {}
        }
        match (&mut self.view, news) {
            (_, Private::Throttled(until)) => self.throttled_until = until,
            (None, Private::Own(own)) => self.early_own = Some(own),
            (Some(view), news) if !news.waits_for_disk() => tell(view, news),
            (_, news) => self.held.push_back((tick, news)),
        }
    }

    /// Lets go of the news up to `durable`. Returns the welcome, if that was among it.
    pub fn release(
        &mut self,
        durable: Tick,
        stage: Stage<'_>,
        terms: (&WorldInfo, &Limits),
    ) -> Option<Downstream<'static>> {
        let mut welcome = None;
        while let Some((_, news)) = self.held.pop_front_if(|(tick, _)| *tick <= durable) {
            match (&mut self.view, news) {
                (_, Private::Attached { id, stream, fields }) => {
                    welcome = self.welcome(id, stream, fields, stage, terms);
                }
                (Some(view), news) => tell(view, news),
                (None, _) => {}
            }
        }
        // What waited only for the welcome goes now, or a later value could overtake it.
        if let (Some(view), Some(_)) = (&mut self.view, &welcome) {
            for (tick, news) in std::mem::take(&mut self.held) {
                match news.waits_for_disk() {
                    true => self.held.push_back((tick, news)),
                    false => tell(view, news),
                }
            }
        }
        if self.held.is_empty() {
            self.held.shrink_to_fit();
        }
        welcome
    }

    fn welcome(
        &mut self,
        id: EntityId,
        stream: u64,
        owner_fields: Vec<Raw>,
        stage: Stage<'_>,
        (world_info, limits): (&WorldInfo, &Limits),
    ) -> Option<Downstream<'static>> {
        let (me, login) = (stage.replica.get(id)?, self.login.as_mut()?);
        (login.stream, login.is_new, login.is_repeat) = (Some(stream), false, true);
        login.id = Some(id);
        let view = View::new(me, &owner_fields, self.takes_patches, stage.tick, stage.policy);
        let view = self.view.insert(view);
        view.set_own(self.early_own.take()?);
        view.messages.notices = std::mem::take(&mut self.early_events);
        self.welcomes += 1;
        let capabilities = [
            (PATCHES, self.takes_patches),
            (ROOMS, self.takes_rooms && world_info.has_rooms),
            (READY, self.says_ready),
        ];
        let welcome = Welcome {
            version: VERSION,
            capabilities: capabilities.iter().filter(|it| it.1).map(|it| it.0.into()).collect(),
            epoch: world_info.epoch,
            tick: stage.tick,
            rate: world_info.rate,
            frame_ticks: stage.policy.frame_ticks,
            token: self.new_token.take().map(|token| token.0),
            stream,
            id,
            kind: me.kind,
            state: [me.values(), owner_fields].concat(),
            view_radius: stage.policy.netcode.view_radius,
            unit: stage.policy.unit,
            game: world_info.game.clone(),
            kinds: world_info.kinds.clone(),
            map: world_info.maps[usize::from(me.space.map)].clone(),
            limits: limits.for_client(),
        };
        Some(Downstream::Welcome(Box::new(welcome)))
    }
}

fn tell(view: &mut View, news: Private) {
    match news {
        Private::Own(own) => view.set_own(own),
        Private::Field { field, value, .. } => view.messages.set_owner_field(field, value),
        Private::Marks(marks) => view.set_marks(marks),
        Private::Groups(groups) => view.set_groups(groups),
        Private::Reply(seq, verdict) => view.messages.reply(&Reliable::Reply { seq, verdict }),
        Private::Answer(reference, verdict) => {
            view.messages.reply(&Reliable::Answer { reference, verdict })
        }
        Private::Attached { .. }
        | Private::Throttled(_)
        | Private::Closed(_)
        | Private::Profile { .. }
        | Private::Located { .. }
        | Private::Abroad(_)
        | Private::Saved(_) => unreachable!("these never reach a view"),
    }
}
