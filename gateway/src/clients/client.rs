//! The state of one connection: its login, its rate limits, and once it has been welcomed, its
//! view.

use std::collections::VecDeque;
use std::net::IpAddr;
use std::time::Duration;

use zonecast_protocol::account::Secret;
use zonecast_protocol::changes::Private;
use zonecast_protocol::chunks::CHUNKS;
use zonecast_protocol::close::Close;
use zonecast_protocol::crowd::CROWDS;
use zonecast_protocol::downstream::{Downstream, Own, PATCHES, READY, Welcome};
use zonecast_protocol::link::{Connected, Login, WorldInfo};
use zonecast_protocol::room::ROOMS;
use zonecast_protocol::upstream::{BURST_SECONDS, Hello};
use zonecast_protocol::{EntityId, Group, Raw, SessionId, Tick, VERSION};

use crate::limits::{Limits, RateLimiter};
use crate::replica::{Replica, TickSummary};
use crate::tuning::pacing::Pacing;
use crate::view::{Capabilities, ReliableEvents, View};

/// A character that passes to another world of a cluster takes its inputs with it, so those for about this long
/// have to be there already.
const HANDOFF_MS: u32 = 75;

const SECOND: Duration = Duration::from_secs(1);
/// The most updates that may wait for the disk. Past it, the client starts over.
const MAX_HELD: usize = 4096;
/// A client syncs its clock with a few quick pings after each welcome.
const PING_BURST: u32 = 8;
/// A client is told of this many bad commands that asked for no answer, and then of one a second.
const BAD_COMMAND_BURST: u32 = 8;

#[derive(Debug, Default)]
pub(crate) struct ConnectedClient {
    /// Unless it is loopback.
    pub address: Option<IpAddr>,
    /// Whether it has crossed the internet unencrypted.
    pub is_cleartext: bool,
    /// Set by the hello.
    pub login: Option<Box<Login>>,
    /// The game's number for the client's version.
    version: u32,
    /// Set by an account request, after which it has no more to say.
    pub sent_account_request: bool,
    /// A token made for this client, until a welcome has carried it.
    pub new_token: Option<Secret>,
    /// Whether it can get that token again on another connection.
    pub has_nonce: bool,
    pub takes: Capabilities,
    /// How many welcomes it has been sent, and how many it says that it has read.
    welcomes: u64,
    pub welcomes_read: u64,
    pub session: Option<SessionId>,
    /// Set by the welcome.
    pub view: Option<View>,

    /// Updates that wait for the disk, each with its tick. See `wait_for_disk`.
    pub held: VecDeque<(Tick, Private)>,
    /// The body's state, if it comes before the welcome.
    pub early_own: Option<Box<Own>>,
    /// Its character and that one's groups, as of this world's last update of them.
    pub addressee: Option<(EntityId, Vec<Group>)>,
    /// What was addressed to it while it had no view: on logging in, or between two maps.
    early_events: ReliableEvents,
    /// Until this tick, the world has no time for its volatile commands.
    pub throttled_until: Tick,
    messages: RateLimiter,
    commands: RateLimiter,
    pings: RateLimiter,
    bad_commands: RateLimiter,
    /// The latest measurements, newest first.
    round_trips: [Duration; 3],
}

fn check_rate(
    limiter: &mut RateLimiter,
    now: Duration,
    rate: u32,
    seconds: u32,
    what: &str,
) -> Result<(), Close> {
    if limiter.take(now, rate, SECOND, seconds) {
        return Ok(());
    }
    let setting = format!("limits.{what}_per_second");
    Err(Close::limit(Close::FLOOD, format!("over {rate} {what} a second"), &setting))
}

impl ConnectedClient {
    pub fn new(address: Option<IpAddr>, is_cleartext: bool) -> ConnectedClient {
        ConnectedClient { address, is_cleartext, ..ConnectedClient::default() }
    }

    /// Its entry for the console, if it is playing.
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
        check_rate(&mut self.messages, now, limits.client.messages_per_second, seconds, "messages")
    }

    pub fn admit_command(&mut self, now: Duration, limits: &Limits) -> Result<(), Close> {
        let rate = limits.client.commands_per_second;
        check_rate(&mut self.commands, now, rate, BURST_SECONDS, "commands")
    }

    /// Whether what it sends was meant for the map of an earlier welcome.
    pub fn is_on_old_map(&self) -> bool {
        self.takes.ready && self.welcomes > self.welcomes_read.max(1)
    }

    /// Its character, once the world has named it.
    pub fn character(&self) -> Option<EntityId> {
        self.addressee.as_ref().map(|&(id, _)| id)
    }

    /// Whether to answer a ping. Pongs come out of the budget, and must not be able to exhaust it.
    pub fn admit_ping(&mut self, now: Duration) -> bool {
        self.pings.take(now, 1, SECOND, PING_BURST)
    }

    /// Whether to tell it of a bad command. A page that sends one with each drawn frame must not spend its
    /// whole budget on being told so.
    pub fn admit_bad_command(&mut self, now: Duration) -> bool {
        self.bad_commands.take(now, 1, SECOND, BAD_COMMAND_BURST)
    }

    pub fn read_hello(
        &mut self,
        hello: Hello,
        make_token: impl FnOnce() -> Result<String, Close>,
    ) -> Result<(), Close> {
        let takes = |name: &str| hello.capabilities.iter().any(|it| it == name);
        // The crowd lane is the same for all: it has patches, and no fixed entities.
        let (patches, chunks) = (takes(PATCHES), takes(CHUNKS));
        let crowds = patches && chunks && takes(CROWDS);
        self.takes =
            Capabilities { patches, chunks, crowds, rooms: takes(ROOMS), ready: takes(READY) };
        let is_new = hello.token.is_none();
        self.has_nonce = hello.nonce.is_some();
        let token = match hello.token {
            Some(token) => token,
            // Making a token is also what counts a guest against its address.
            None => {
                let random = make_token()?;
                Secret(hello.nonce.map_or(random, |nonce| hex::encode(&nonce.hash().0[..16])))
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

    /// The world has gone, and what it sent may not have been saved.
    pub fn forget_world(&mut self) {
        (self.addressee, self.early_events) = Default::default();
    }

    /// Takes a tick's events. Returns false if the character has gone to another map.
    pub fn follow(
        &mut self,
        summary: &TickSummary,
        replica: &Replica,
        indices: &mut Vec<usize>,
    ) -> bool {
        let follows = self.view.as_mut().map(|view| view.follow(summary, replica, indices));
        if follows == Some(true) {
            return true;
        }
        if let Some(view) = &mut self.view {
            self.early_events = view.messages.take_unsent_events();
        }
        if let Some((id, groups)) = &self.addressee {
            let addressed = summary.events.find(*id, groups, None, indices);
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

    /// Gives it a view, and returns the message that starts play.
    pub fn welcome(
        &mut self,
        id: EntityId,
        stream: u64,
        owner_fields: Vec<Raw>,
        (replica, pacing): (&Replica, &Pacing),
        limits: &Limits,
    ) -> Option<Downstream<'static>> {
        let world_info = &replica.world_info;
        let (slot, login) = (replica.entities.slot(id)?, self.login.as_mut()?);
        let me = replica.entities.at(slot);
        (login.stream, login.is_new, login.is_repeat) = (Some(stream), false, true);
        login.id = Some(id);
        let view = View::new(slot, &owner_fields, self.takes, replica, pacing);
        let view = self.view.insert(view);
        view.own = Some(self.early_own.take()?);
        view.messages.reliable_events = std::mem::take(&mut self.early_events);
        self.welcomes += 1;
        let capabilities = [
            (PATCHES, self.takes.patches),
            (ROOMS, self.takes.rooms && world_info.has_rooms),
            (READY, self.takes.ready),
            (CHUNKS, self.takes.chunks),
            (CROWDS, self.takes.crowds),
        ];
        let welcome = Welcome {
            version: VERSION,
            capabilities: capabilities.iter().filter(|it| it.1).map(|it| it.0.into()).collect(),
            epoch: world_info.epoch,
            tick: replica.tick,
            rate: world_info.rate,
            frame_ticks: pacing.frame_ticks,
            delay_ticks: pacing.delay_ticks,
            handoff_ms: if world_info.is_cluster { HANDOFF_MS } else { 0 },
            token: self.new_token.take().map(|token| token.0),
            stream,
            id,
            kind: me.kind,
            state: [me.values(), owner_fields].concat(),
            view_radius: replica.config.netcode.view_radius,
            unit: replica.config.unit,
            game: world_info.game.clone(),
            kinds: world_info.kinds.clone(),
            abilities: world_info.abilities.clone(),
            map: world_info.maps[usize::from(me.zone.space.map)].clone(),
            limits: limits.client,
        };
        Some(Downstream::Welcome(Box::new(welcome)))
    }
}
