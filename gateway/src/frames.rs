//! Decides when frames are made. They are made a few clients at a time, so that input is read in
//! between, and a pass that the next tick cuts short starts that one with those whom it did not
//! reach. How long passes take drives load shedding. `view::budget_spending` decides what goes in a
//! frame.

use std::time::Duration;

use bytes::{Bytes, BytesMut};
use zonecast_maths::prefetch;
use zonecast_protocol::downstream::Downstream;
use zonecast_protocol::link::Netcode;
use zonecast_protocol::{Moment, Tick};

use crate::clients::Clients;
use crate::output::{ConnectionId, Output};
use crate::replica::Replica;
use crate::tuning::load_shedding::{LoadShedder, PassTiming};
use crate::tuning::view_config::ViewConfig;
use crate::view::{FrameBuilder, View};

#[derive(Default)]
pub(crate) struct FrameSender {
    pub shedder: LoadShedder,
    pub pass: Option<FramePass>,
    /// The index of the client whose turn it is for a frame.
    next_client: usize,
    builder: FrameBuilder,
    /// Messages are cut from this, which is used again once they have been written.
    buffer: BytesMut,
}

impl FrameSender {
    pub fn copy_to_buffer(&mut self, message: &[u8]) -> Bytes {
        self.buffer.extend_from_slice(message);
        self.buffer.split().freeze()
    }

    /// Starts a pass over `clients` for the replica's tick.
    pub fn begin_pass(&mut self, clients: usize, replica: &Replica, now: Duration) {
        self.builder.crowd_encoder.clear();
        self.pass = Some(FramePass::new(replica.tick, clients, replica.clock.now(now)));
    }

    /// Visits the next `most` clients. Returns false once the pass has reached them all.
    pub fn send(
        &mut self,
        most: usize,
        clients: &mut Clients,
        replica: &Replica,
        now: Duration,
        has_room: impl Fn(ConnectionId) -> bool,
    ) -> bool {
        let Some(pass) = &mut self.pass else { return false };
        pass.note_written(replica.clock.now(now));
        if pass.left == 0 {
            return false;
        }
        // Some may have gone since the pass began.
        let total = clients.by_connection.len();
        let start = if self.next_client < total { self.next_client } else { 0 };
        let count = most.min(pass.left).min(total - start);
        (pass.left, self.next_client) = (pass.left - count.max(1), start + count);
        let slice = &mut clients.by_connection[start..start + count];
        let due = || {
            slice
                .values()
                .filter_map(|it| it.view.as_ref())
                .filter(|it| it.is_due(replica.tick, &replica.config))
        };
        due().for_each(prefetch);
        due().for_each(View::prefetch);
        for (&connection, client) in slice.iter_mut() {
            let Some(view) =
                client.view.as_mut().filter(|it| it.is_due(replica.tick, &replica.config))
            else {
                continue;
            };
            if !has_room(connection) {
                view.note_stall(replica);
            } else if let Some(frame) = self.builder.build(view, replica) {
                self.buffer.extend_from_slice(frame);
                clients.outputs.push(Output::Send(connection, self.buffer.split().freeze()));
                pass.unwritten += 1;
            }
        }
        true
    }

    /// Ends the pass, if there is one, and sheds or takes back load by how long it took.
    pub fn end_pass(&mut self, clients: &mut Clients, replica: &mut Replica, now: Duration) {
        let Some(pass) = self.pass.take() else { return };
        let before = self.shedder.shedding();
        let views = clients.by_connection.values().filter_map(|client| client.view.as_ref());
        let fullest = || views.map(View::shown).max().unwrap_or(0);
        if !self.shedder.record_pass(pass.end(replica.clock.now(now)), fullest) {
            return;
        }
        let (shedding, players) = (self.shedder.shedding(), clients.sessions.len());
        if shedding.is_more_than(before) {
            tracing::warn!(players, "a gateway worker is overloaded: {shedding}");
        } else {
            tracing::info!(players, "a gateway worker's load has eased: {shedding}");
        }
        clients.logins.overload_limit = self.shedder.player_limit(players);
        self.set_netcode(replica.config.netcode, clients, replica);
    }

    /// Applies settings, less what is shed, and tells clients if their frame rate changes.
    pub fn set_netcode(&self, netcode: Netcode, clients: &mut Clients, replica: &mut Replica) {
        let Netcode { view_radius, max_rewind_ms, .. } = replica.world_info.netcode;
        let netcode = Netcode { view_radius, max_rewind_ms, ..netcode };
        let config = ViewConfig::new(netcode, replica.world_info.rate, self.shedder.shedding());
        if std::mem::replace(&mut replica.config, config).frame_ticks == config.frame_ticks {
            return;
        }
        let views =
            clients.by_connection.iter_mut().filter_map(|(&id, it)| Some((id, it.view.as_mut()?)));
        let pace = Bytes::from(Downstream::Pace(config.frame_ticks).encode());
        for ((connection, view), number) in views.zip(0..) {
            view.charge(pace.len());
            // Or every client's frame would fall on the same tick.
            view.reschedule(replica.tick + 1 + number % config.frame_ticks);
            clients.outputs.push(Output::Send(connection, pace.clone()));
        }
    }
}

/// One pass over the clients, which makes one tick's frames.
pub(crate) struct FramePass {
    tick: Tick,
    began: Moment,
    /// How many clients have yet to be visited.
    left: usize,
    /// How many frames are made and may not have been written yet.
    unwritten: usize,
    written: usize,
    late: usize,
}

impl FramePass {
    fn new(tick: Tick, clients: usize, now: Moment) -> FramePass {
        FramePass { tick, began: now, left: clients, unwritten: 0, written: 0, late: 0 }
    }

    /// The frames made so far have been written.
    fn note_written(&mut self, now: Moment) {
        let count = std::mem::take(&mut self.unwritten);
        self.written += count;
        self.late += if now.floor() > self.tick { count } else { 0 };
    }

    fn end(mut self, now: Moment) -> PassTiming {
        self.note_written(now);
        let FramePass { tick, written: frames, late, left: unreached, .. } = self;
        tracing::trace!(target: "frames", tick = tick.0, frames, late, unreached);
        let since_due = |moment: Moment| {
            moment.0.saturating_sub(Moment::from(tick).0) as f32 / Moment::PER_TICK as f32
        };
        // With nothing to do, it cannot have been the frames that took the time.
        let began = if frames + unreached == 0 { now } else { self.began };
        PassTiming { began: since_due(began), ended: since_due(now) }
    }
}
