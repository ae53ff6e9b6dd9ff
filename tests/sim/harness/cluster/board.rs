//! A simulated gateway's cluster router, and its links to the worlds.

use std::collections::BTreeMap;
use std::time::Duration;

use zonecast_gateway::{ClusterRouter, RouterOutput};
use zonecast_protocol::cluster::NodeId;
use zonecast_protocol::{GatewayId, pack};
use zonecast_world::cluster::Member;

use super::super::{Pipe, Sim, ms};
use super::{Cluster, Stay};

/// How long a link may be silent.
const SILENCE: Duration = ms(2_500);

pub struct Board {
    id: GatewayId,
    pub router: ClusterRouter,
    /// As the store last listed them, and when it is asked next.
    worlds: (Vec<NodeId>, Duration),
    /// With when each was last heard.
    links: BTreeMap<NodeId, Duration>,
    /// What worlds that have stopped cleanly had written.
    last_words: BTreeMap<NodeId, Pipe<Vec<u8>>>,
    /// The bytes that worlds have sent it.
    pub received: usize,
}

impl Board {
    pub fn new(number: u64) -> Board {
        let (router, worlds, links, last_words, received) = Default::default();
        Board { id: GatewayId(number + 1), router, worlds, links, last_words, received }
    }

    pub(super) fn keep_last_words(&mut self, stay: &mut Stay) {
        self.last_words.extend(stay.lines.remove(&self.id).map(|line| (stay.node, line.down)));
    }
}

impl Cluster {
    /// Breaks all of a gateway's links. With an `heir`, another process takes its place.
    pub fn cut_links(&mut self, index: usize, heir: Option<u64>, now: Duration) {
        let board = &mut self.boards[index];
        std::mem::take(&mut board.links).into_keys().for_each(|it| board.router.unlink(it, now));
        self.machines
            .iter_mut()
            .flat_map(|it| &mut it.stay)
            .for_each(|it| it.detach(board.id, now));
        heir.into_iter().for_each(|number| *board = Board::new(number));
    }

    pub(super) fn step_board(&mut self, index: usize, sim: &mut Sim) {
        let (now, board) = (sim.now, &mut self.boards[index]);
        if now >= board.worlds.1.max(self.store_away_until) {
            let listed = self.ledger.cluster_state(now).worlds().map(|it| it.id).collect();
            board.worlds = (listed, now + Member::HEARTBEAT_INTERVAL);
        }
        // What the workers have asked goes first.
        self.flush_board(index, sim);
        let board = &mut self.boards[index];
        let mut running: BTreeMap<_, _> = (self.machines.iter_mut())
            .filter_map(|it| it.stay.as_mut().map(|stay| (stay.node, (stay, it.paused_until))))
            .collect();
        for (node, heard) in &mut board.links {
            let line = running.get_mut(node).and_then(|it| it.0.lines.get_mut(&board.id));
            let mut pipe = line.map(|line| &mut line.down).or(board.last_words.get_mut(node));
            while let Some(bytes) = pipe.as_mut().and_then(|pipe| pipe.pop(now)) {
                (*heard, board.received) = (now, board.received + bytes.len());
                board.router.receive_from_world(*node, pack::decode(&bytes).unwrap(), now);
            }
        }
        board.last_words.retain(|_, pipe| pipe.len() > 0);
        board.links.retain(|node, heard| {
            let is_open = (running.contains_key(node) || board.last_words.contains_key(node))
                && board.worlds.0.contains(node)
                && board.router.is_linked(*node)
                && now <= *heard + SILENCE;
            if !is_open {
                board.router.unlink(*node, now);
                running.get_mut(node).into_iter().for_each(|it| it.0.detach(board.id, now));
            }
            is_open
        });
        for (node, (stay, paused_until)) in running {
            if board.worlds.0.contains(&node)
                && now >= paused_until
                && !board.links.contains_key(&node)
            {
                stay.attach(board.id, sim);
                board.links.insert(node, now);
                board.router.link(node, stay.world_info.clone(), now);
            }
        }
        board.router.check_timeouts(now);
        self.flush_board(index, sim);
    }

    fn flush_board(&mut self, index: usize, sim: &mut Sim) {
        let board = &mut self.boards[index];
        for output in board.router.outputs() {
            let gateway = &mut sim.gateways[index].gateway;
            match output {
                RouterOutput::ToWorld(node, message) => {
                    let mut stays = self.machines.iter_mut().flat_map(|it| &mut it.stay);
                    let stay = stays.find(|stay| stay.node == node);
                    if let Some(line) = stay.and_then(|stay| stay.lines.get_mut(&board.id)) {
                        line.up.push(message, sim.now, &mut sim.random);
                    }
                }
                RouterOutput::Attached(world_info) => gateway.attach((*world_info).clone()),
                RouterOutput::Detached => gateway.detach(),
                RouterOutput::Netcode(netcode) => gateway.set_netcode(netcode),
                RouterOutput::WorldUpdate(news) => sim.tell_gateway(index, &news),
                RouterOutput::Rooms(messages) => {
                    messages
                        .iter()
                        .for_each(|(session, it)| gateway.send_room_message(*session, it.bytes()));
                }
                RouterOutput::Restart(session) => gateway.restart(session),
            }
        }
    }
}
