//! A simulated gateway's cluster router, and its links to the worlds.

use std::collections::BTreeMap;
use std::time::Duration;

use zonecast_gateway::{ClusterRouter, RouterOutput};
use zonecast_protocol::cluster::ClusterNodeId;
use zonecast_protocol::{GatewayId, pack};
use zonecast_world::cluster::ClusterMember;

use super::super::{Pipe, Sim, ms};
use super::Cluster;
use super::world_run::WorldRun;

/// How long a link may be silent.
const SILENCE: Duration = ms(2_500);

pub struct GatewayLinks {
    id: GatewayId,
    pub router: ClusterRouter,
    /// As the store last listed them, and when it is asked next.
    worlds: (Vec<ClusterNodeId>, Duration),
    /// With when each last delivered a message.
    open: BTreeMap<ClusterNodeId, Duration>,
    /// What worlds that have stopped cleanly had written.
    closing_links: BTreeMap<ClusterNodeId, Pipe<Vec<u8>>>,
    /// The bytes that worlds have sent it.
    pub received: usize,
}

impl GatewayLinks {
    pub fn new(number: u64) -> GatewayLinks {
        let (router, worlds, open, closing_links, received) = Default::default();
        GatewayLinks { id: GatewayId(number + 1), router, worlds, open, closing_links, received }
    }

    pub(super) fn keep_closing_link(&mut self, run: &mut WorldRun) {
        self.closing_links.extend(run.links.remove(&self.id).map(|link| (run.id, link.down)));
    }
}

impl Cluster {
    /// Breaks all of a gateway's links. With a `replacement`, another process takes its place.
    pub fn cut_links(&mut self, index: usize, replacement: Option<u64>, now: Duration) {
        let links = &mut self.routers[index];
        std::mem::take(&mut links.open).into_keys().for_each(|it| links.router.unlink(it, now));
        self.machines.iter_mut().flat_map(|it| &mut it.run).for_each(|it| it.detach(links.id, now));
        replacement.into_iter().for_each(|number| *links = GatewayLinks::new(number));
    }

    pub(super) fn step_gateway_links(&mut self, index: usize, sim: &mut Sim) {
        let (now, links) = (sim.now, &mut self.routers[index]);
        if now >= links.worlds.1.max(self.store_away_until) {
            let listed = self.store.cluster_state(now).worlds().map(|it| it.id).collect();
            links.worlds = (listed, now + ClusterMember::HEARTBEAT_INTERVAL);
        }
        // What the workers have asked goes first.
        self.flush_router(index, sim);
        let links = &mut self.routers[index];
        let mut running: BTreeMap<_, _> = (self.machines.iter_mut())
            .filter_map(|it| it.run.as_mut().map(|run| (run.id, (run, it.paused_until))))
            .collect();
        for (node, last_message) in &mut links.open {
            let link = running.get_mut(node).and_then(|it| it.0.links.get_mut(&links.id));
            let mut pipe = link.map(|link| &mut link.down).or(links.closing_links.get_mut(node));
            while let Some(bytes) = pipe.as_mut().and_then(|pipe| pipe.pop(now)) {
                (*last_message, links.received) = (now, links.received + bytes.len());
                links.router.receive_from_world(*node, pack::decode(&bytes).unwrap(), now);
            }
        }
        links.closing_links.retain(|_, pipe| pipe.len() > 0);
        links.open.retain(|node, last_message| {
            let is_open = (running.contains_key(node) || links.closing_links.contains_key(node))
                && links.worlds.0.contains(node)
                && links.router.is_linked(*node)
                && now <= *last_message + SILENCE;
            // The world is not told, so the next link has to replace this one.
            if !is_open {
                links.router.unlink(*node, now);
            }
            is_open
        });
        for (node, (run, paused_until)) in running {
            if links.worlds.0.contains(&node)
                && now >= paused_until
                && !links.open.contains_key(&node)
            {
                run.attach(links.id, sim);
                links.open.insert(node, now);
                links.router.link(node, run.world_info.clone(), now);
            }
        }
        links.router.check_timeouts(now);
        self.flush_router(index, sim);
    }

    fn flush_router(&mut self, index: usize, sim: &mut Sim) {
        let links = &mut self.routers[index];
        for output in links.router.outputs() {
            let gateway = &mut sim.gateways[index].gateway;
            match output {
                RouterOutput::ToWorld(node, message) => {
                    let mut runs = self.machines.iter_mut().flat_map(|it| &mut it.run);
                    let run = runs.find(|run| run.id == node);
                    if let Some(link) = run.and_then(|run| run.links.get_mut(&links.id)) {
                        link.up.push(message, sim.now, &mut sim.random);
                    }
                }
                RouterOutput::Attached(world_info) => gateway.attach((*world_info).clone()),
                RouterOutput::Detached => gateway.detach(),
                RouterOutput::Netcode(netcode) => gateway.set_netcode(netcode),
                RouterOutput::WorldUpdate(update) => {
                    sim.apply_update(index, update, &Default::default())
                }
                RouterOutput::Rooms(messages) => {
                    messages
                        .iter()
                        .for_each(|(session, it)| gateway.send_room_message(*session, it.bytes()));
                }
                RouterOutput::Http(..) => {}
                RouterOutput::Restart(session) => gateway.restart(session),
            }
        }
    }
}
