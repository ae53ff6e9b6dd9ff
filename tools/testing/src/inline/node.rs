//! Carries out a [`Node`]'s effects in a plain loop, as a real server does with actors. The caller supplies
//! the clock, the disk and the network.

use std::sync::Arc;
use std::time::Duration;

use zonecast_persistence::{Commit, CommitQueue, Image, Job, MemoryIndex, StoreReport};
use zonecast_protocol::changes::{Feed, Timing};
use zonecast_protocol::cluster::ClusterNodeId;
use zonecast_protocol::room::recording::Recording;
use zonecast_protocol::{GatewayId, Raw};
use zonecast_rooms::{LobbyConfig, RoomScheduler};
use zonecast_server::node::{Effect, ForGateway, Node};
use zonecast_world::cluster::ClusterMember;
use zonecast_world::{
    AccountInput, AccountPolicy, InlineWorld, OpenError, Rules, World, WorldInput, WorldLoader,
};

/// A world that has been read from a disk, with the indexes that it looks things up in.
pub struct OpenedWorld {
    /// The world.
    pub world: World,
    index: Arc<MemoryIndex>,
}

/// Opens the world that is saved in `disk`, or makes one from `seed`.
pub fn open_world(
    rules: Arc<Rules>,
    seed: u64,
    policy: AccountPolicy,
    disk: &Image,
) -> Result<OpenedWorld, OpenError> {
    let index = Arc::new(MemoryIndex::of(disk));
    let mut loader = WorldLoader::new(rules, seed).with_accounts(policy, index.clone());
    disk.entries().try_for_each(|entry| loader.add(entry))?;
    Ok(OpenedWorld { world: loader.finish(), index })
}

/// What has left an [`InlineNode`], for the caller's network to carry.
#[derive(Default)]
pub struct NodeOutbox {
    /// Everything that the world has published.
    pub feed: Vec<Feed>,
    /// For the attached gateways.
    pub to_gateways: Vec<(GatewayId, ForGateway)>,
    /// For other worlds of the cluster.
    pub peer_updates: Vec<(ClusterNodeId, Raw)>,

    /// The matches that have ended.
    pub matches: Vec<Recording>,
    /// The messages with which rooms' rules have panicked.
    pub room_panics: Vec<String>,
}

/// A world with its commit queue and rooms, wired together by the real [`Node`].
pub struct InlineNode {
    node: Node,
    /// The world.
    pub world: InlineWorld,
    /// What enters the world on its next tick.
    pub inputs: Vec<WorldInput>,
    /// The caller takes its jobs, and decides how long each takes.
    pub commits: CommitQueue,
    /// `None` if the world runs alone.
    pub member: Option<ClusterMember>,
    /// The caller empties it.
    pub outbox: NodeOutbox,
    /// Whether a stop has been carried out.
    pub has_stopped: bool,
    rooms: RoomScheduler,
    /// Those of the disk, if the world runs alone.
    index: Arc<MemoryIndex>,
}

impl InlineNode {
    /// For a world that runs alone, and has been opened from `disk`. This saves its new epoch there.
    pub fn alone(
        OpenedWorld { world, index }: OpenedWorld,
        lobby: LobbyConfig,
        disk: &mut Image,
    ) -> InlineNode {
        disk.apply(Commit::new(world.meta().clone()));
        let commits = CommitQueue::new(disk.envelopes.keys().copied().collect());
        InlineNode { index, ..InlineNode::new(world, lobby, commits, None) }
    }

    /// For a world that has joined a cluster.
    pub fn in_cluster(world: World, lobby: LobbyConfig, member: ClusterMember) -> InlineNode {
        InlineNode::new(world, lobby, CommitQueue::in_cluster(), Some(member))
    }

    fn new(
        world: World,
        lobby: LobbyConfig,
        commits: CommitQueue,
        member: Option<ClusterMember>,
    ) -> Self {
        let node = Node::new(member.is_some(), !lobby.rooms.is_empty());
        let (world, rooms) = (InlineWorld::new(world), RoomScheduler::new(lobby));
        let (inputs, outbox, index) = Default::default();
        InlineNode {
            node,
            world,
            inputs,
            commits,
            member,
            outbox,
            has_stopped: false,
            rooms,
            index,
        }
    }

    /// Gives the node an event, and carries out what follows.
    pub fn dispatch<T>(&mut self, now: Duration, event: impl FnOnce(&mut Node) -> T) -> T {
        let result = event(&mut self.node);
        while let Some(effect) = self.node.poll_effect() {
            self.perform(effect, now);
        }
        result
    }

    /// Runs one tick on the waiting inputs.
    pub fn tick(&mut self, timing: Timing, now: Duration) {
        self.dispatch(now, Node::on_tick_start);
        for feed in self.world.tick(self.inputs.drain(..), timing) {
            self.publish(feed, now);
        }
    }

    /// Lets the rooms do what is due.
    pub fn run_rooms(&mut self, now: Duration) {
        let outputs = self.rooms.wake(now);
        self.dispatch(now, |node| node.on_room_outputs(outputs));
    }

    /// Takes a report from the store.
    pub fn report(&mut self, report: StoreReport, now: Duration) {
        self.dispatch(now, |node| node.on_store_report(report));
    }

    /// Carries out the commit queue's job on the disk of a world that runs alone.
    pub fn finish_job(&mut self, Job { loads, commit }: Job, disk: &mut Image, now: Duration) {
        loads
            .iter()
            .for_each(|id| self.report(StoreReport::Loaded(disk.entities[id].clone().into()), now));
        if let Some(commit) = commit {
            let tick = commit.meta.tick;
            self.index.apply(&commit);
            disk.apply(commit);
            self.report(StoreReport::Durable(tick), now);
        }
        self.commits.finish_job();
    }

    fn publish(&mut self, feed: Feed, now: Duration) {
        self.outbox.feed.push(feed.clone());
        self.dispatch(now, |node| node.on_feed(feed));
    }

    fn perform(&mut self, effect: Effect, now: Duration) {
        match effect {
            Effect::World(input) => self.inputs.push(input),
            // No password or JWT is checked here, so the world is told that none has been proved.
            Effect::Authenticate(session, request) => {
                let input = AccountInput::Verified(session, request, Ok(Box::default()));
                self.inputs.push(WorldInput::Account(input));
            }
            Effect::Save(feed) => {
                let unsaved = self.commits.observe(feed).expect("it asks only for what it saved");
                unsaved
                    .into_iter()
                    .for_each(|record| self.report(StoreReport::Loaded(record.into()), now));
            }
            Effect::PublishDurable(tick) => {
                self.world.world_mut().on_durable(tick);
                self.publish(Feed::Durable(tick), now);
            }
            Effect::Fail(error) => panic!("{error}"),
            Effect::Stop => self.has_stopped = true,
            Effect::SendToGateway(gateway, item) => self.outbox.to_gateways.push((gateway, item)),
            Effect::Disconnect(gateway) => self.outbox.to_gateways.retain(|it| it.0 != gateway),
            Effect::Lobby(input) => self.rooms.apply_input(input, now),

            Effect::RecordMatch(recording) => self.outbox.matches.push(*recording),
            Effect::RoomPanicked(cause) => self.outbox.room_panics.push(cause),
            Effect::ClusterMember(delivery) => {
                self.member.as_mut().expect("only a cluster's store delivers").receive(*delivery)
            }
            Effect::SendToPeer(peer, update) => self.outbox.peer_updates.push((peer, update)),
            // No simulated gateway speaks HTTP.
            Effect::Route(..) | Effect::GatewayStatus(..) | Effect::RoomsOpen(_) => {}
        }
    }
}
