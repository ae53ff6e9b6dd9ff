//! Decides when frames are made. They are made a few clients at a time, so that input is read in
//! between, and a pass that the next tick cuts short starts that one with those whom it did not
//! reach. How long passes take drives load shedding. `view::budget_spending` decides what goes in a
//! frame.

use std::time::Duration;

use bytes::{Bytes, BytesMut};
use zonecast_maths::prefetch;
use zonecast_protocol::downstream::Downstream;

use zonecast_protocol::{Moment, Tick};

use crate::clients::Clients;
use crate::output::{ConnectionId, Output};
use crate::replica::{Replica, TickSummary};
use crate::tuning::load_shedding::{LoadShedder, PassTiming};
use crate::tuning::pacing::Pacing;
use crate::view::{FrameBuilder, View};

#[derive(Default)]
pub(crate) struct FrameSender {
    pub shedder: LoadShedder,
    pub pass: Option<FramePass>,
    /// The index of the client whose turn it is for a frame.
    next_client: usize,
    builder: FrameBuilder,
    /// The indices of those in a slice who are due a frame.
    due: Vec<usize>,
    /// Messages are cut from this, which is used again once they have been written.
    buffer: BytesMut,
}

impl FrameSender {
    pub fn copy_to_buffer(&mut self, message: &[u8]) -> Bytes {
        self.buffer.extend_from_slice(message);
        self.buffer.split().freeze()
    }

    /// Starts a pass over the clients for a tick that has ended.
    pub fn begin_pass(
        &mut self,
        clients: &mut Clients,
        summary: &TickSummary,
        replica: &Replica,
        now: Duration,
    ) {
        self.builder.crowd_encoder.clear();
        self.update_pacing(clients, replica);
        clients.views.history.forget_before(replica.tick.back(replica.config.memory));
        let (tick, version, began) = (summary.tick, summary.version, replica.clock.now(now));
        let left = clients.by_connection.len();
        self.pass =
            Some(FramePass { tick, version, began, left, unwritten: 0, written: 0, late: 0 });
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
        // Frames are made of a whole tick, which this worker has had all of.
        if pass.left == 0 || pass.version != replica.version {
            return false;
        }
        // Some may have gone since the pass began.
        let total = clients.by_connection.len();
        let start = if self.next_client < total { self.next_client } else { 0 };
        let count = most.min(pass.left).min(total - start);
        (pass.left, self.next_client) = (pass.left - count.max(1), start + count);
        let Clients { by_connection, views, outputs, .. } = clients;
        let view_at = |index: &usize| by_connection[*index].view.as_ref();
        let is_due =
            |index: &usize| view_at(index).is_some_and(|it| it.is_due(replica.tick, &views.pacing));
        self.due.extend((start..start + count).filter(is_due));
        self.due.iter().filter_map(view_at).for_each(prefetch);
        self.due.iter().filter_map(view_at).for_each(View::prefetch);
        for index in self.due.drain(..) {
            let (&connection, client) =
                by_connection.get_index_mut(index).expect("it was just seen");
            let view = client.view.as_mut().expect("it is due");
            if !has_room(connection) {
                view.note_stall(replica);
            } else if let Some(frame) = self.builder.build(view, replica, views) {
                self.buffer.extend_from_slice(frame);
                outputs.push(Output::Send(connection, self.buffer.split().freeze()));
                pass.unwritten += 1;
            }
        }
        true
    }

    /// Ends the pass, if there is one, and sheds or takes back load by how long it took.
    pub fn end_pass(&mut self, clients: &mut Clients, replica: &Replica, now: Duration) {
        let Some(pass) = self.pass.take() else { return };
        let before = self.shedder.shedding();

        if !self.shedder.record_pass(pass.end(replica.clock.now(now)), replica.config.rate) {
            return;
        }
        let (shedding, players) = (self.shedder.shedding(), clients.sessions.len());
        if shedding.is_more_than(before) {
            tracing::warn!(players, "a gateway worker is overloaded: {shedding}");
        } else {
            tracing::info!(players, "a gateway worker's load has eased: {shedding}");
        }
        clients.logins.overload_limit = self.shedder.player_limit(players);
        self.update_pacing(clients, replica);
    }

    /// Applies the replica's settings, less what is shed, and tells clients if their pace changes.
    pub fn update_pacing(&self, clients: &mut Clients, replica: &Replica) {
        // It stays busy a little longer, so that one player who comes and goes does not change everyone's pace.
        let (before, limit) = (clients.views.pacing, replica.config.netcode.busy_players as usize);
        let is_busy =
            clients.sessions.len() >= if before.is_busy { limit - limit / 8 } else { limit };
        let pacing = Pacing::new(&replica.config, self.shedder.shedding(), is_busy);
        clients.views.pacing = pacing;
        if (before.frame_ticks, before.delay_ticks) == (pacing.frame_ticks, pacing.delay_ticks) {
            return;
        }
        let views =
            clients.by_connection.iter_mut().filter_map(|(&id, it)| Some((id, it.view.as_mut()?)));
        let pace = Bytes::from(Downstream::Pace(pacing.frame_ticks, pacing.delay_ticks).encode());
        for ((connection, view), number) in views.zip(0..) {
            view.charge(pace.len());
            // Or every client's frame would fall on the same tick.
            view.reschedule(replica.tick + 1 + number % pacing.frame_ticks);
            clients.outputs.push(Output::Send(connection, pace.clone()));
        }
    }
}

/// One pass over the clients, which makes one tick's frames.
pub(crate) struct FramePass {
    tick: Tick,
    /// The replica's, as that tick ended.
    version: u64,
    began: Moment,
    /// How many clients have yet to be visited.
    left: usize,
    /// How many frames are made and may not have been written yet.
    unwritten: usize,
    written: usize,
    late: usize,
}

impl FramePass {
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
