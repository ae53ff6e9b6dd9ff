//! Keeps a world in its cluster. Whatever goes wrong between it and the store, the answer is the same:
//! drop all that is not saved, and join again as a new node.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::{Error, Result};
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::registry::Registry;
use tokio::time::{Instant, sleep, sleep_until};
use xxhash_rust::xxh3::xxh3_64;
use zonecast_persistence::ClusterSession;
use zonecast_protocol::cluster::{Candidate, ClusterNodeId, ClusterState, LeaseId, Load, Role};
use zonecast_protocol::link::proof;
use zonecast_world::actors::SharedMember;
use zonecast_world::cluster::{self, ClusterMember};
use zonecast_world::{RunningScript, World};

use super::data_dir::ClusterDataDir;
use super::membership::{MembershipTracker, publish_worlds};
use super::setup;
use crate::host::{
    ClusterConfig, Host, Resources, RunMonitor, SaveTarget, WorldHandle, WorldRun, WorldTask,
};
use crate::link;

const HEARTBEAT: Duration = ClusterMember::HEARTBEAT_INTERVAL;

/// Joins the cluster and starts ticking. The data directory holds only this process's own files.
pub(crate) async fn start_world(
    resources: Resources,
    config: ClusterConfig,
    registry: &mut Registry,
) -> Result<(Host, WorldTask)> {
    let dir = ClusterDataDir::open(&resources.data, config.store.clone())?;
    resources.backups.check_writable()?;
    let (tracker, zones) = (MembershipTracker::new(Role::World, registry), Gauge::default());
    registry.register("cluster_zones", "Zones whose leases this world has", zones.clone());
    let cost = Gauge::default();
    registry.register(
        "cluster_cost",
        "The work that this world's leases take; a player is 100",
        cost.clone(),
    );
    let (world, store) = (WorldHandle::default(), Arc::new(config.store.clone()));
    let mut member = WorldMember {
        config,
        resources,
        world,
        tracker,
        zones,
        cost,
        former: None,
        script: Arc::default(),
        dir,
    };
    let joined = member.join().await?;
    let (world, config) = (member.world.clone(), member.config.clone());
    let host = Host::new(&member.resources, world, store, Some(config))?;
    Ok((host, actix::spawn(member.run(joined))))
}

struct WorldMember {
    config: ClusterConfig,
    resources: Resources,
    world: WorldHandle,
    tracker: MembershipTracker,
    zones: Gauge,
    cost: Gauge,
    /// The node that this process last was.
    former: Option<ClusterNodeId>,
    /// What its world last ran, so that a swap outlasts losing the store.
    script: Arc<Mutex<Option<RunningScript>>>,
    dir: Arc<ClusterDataDir>,
}

/// The leases of one world.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct HeldLeases {
    zones: usize,
    global_shard: bool,
    rooms: bool,
}

impl HeldLeases {
    fn of(node: ClusterNodeId, state: &ClusterState) -> HeldLeases {
        let has = |id: &LeaseId| state.leases.get(id).is_some_and(|it| it.owner == Some(node));
        let own = state.leases.iter().filter(|(_, it)| it.owner == Some(node));
        let zones = own.filter_map(|(id, _)| id.zone()).count();
        HeldLeases { zones, global_shard: has(&LeaseId::GLOBAL_SHARD), rooms: has(&LeaseId::ROOMS) }
    }
}

/// One run of the world as a node of the cluster.
struct Joined {
    run: Arc<WorldRun>,
    monitor: RunMonitor,
    session: Arc<ClusterSession>,
    member: SharedMember,
}

impl WorldMember {
    /// Tries for as long as there is any point.
    async fn join(&mut self) -> Result<Joined> {
        loop {
            match self.try_to_join().await {
                Ok(joined) => return Ok(joined),
                Err(error) => self.tracker.wait_to_retry(error).await?,
            }
        }
    }

    async fn try_to_join(&mut self) -> Result<Joined> {
        let (ClusterConfig { store, address, secret }, resources) = (&self.config, &self.resources);
        let (rules, lease) = (&resources.rules, resources.settings.lease);
        // A world with another secret could take zones that nobody can reach.
        let secret =
            proof(link::secret_or_local(secret.as_deref())?, "cluster", Default::default());
        let fingerprint = cluster::fingerprint(rules) ^ xxh3_64(&secret);
        if self.former.is_none() {
            self.dir.check_store()?;
        }
        if let Some(setup_lock) = store.lock_for_setup(fingerprint).await? {
            setup::prepare_store(resources, store).await?;
            setup_lock.finish(&cluster::leases(rules)).await?;
        } else if self.former.is_none() {
            setup::check_store(rules, store)?;
        }
        let (role, address, period) = (Role::World, address.clone(), rules.rate().period());
        let (former, reached) = (self.former, resources.stats.last_tick());
        let candidate = Candidate { role, address, lease, former, period, reached, fingerprint };
        let (membership, session) = store.join(candidate).await?;
        if self.former.replace(membership.node).is_none() {
            self.dir.maintain_marker(membership.meta.seed)?;
        }
        self.tracker.record_join(membership.node);

        let member = ClusterMember::new(&membership, rules.rate(), lease, Duration::ZERO);
        let (member, session) = (SharedMember::new(member), Arc::new(session));
        let policy = resources.settings.account_policy;
        let (mut world, era) = (
            World::join_cluster(rules.clone(), &membership, policy, session.clone()),
            membership.era,
        );
        self.script
            .lock()
            .iter()
            .flat_map(|it| (**it).clone())
            .for_each(|it| world.resume_script(it));
        let saving =
            SaveTarget::InCluster { session: session.clone(), member: member.clone(), era };
        let (run, monitor) = self.world.start_run(resources, world, saving);
        Ok(Joined { run, monitor, session, member })
    }

    /// Runs until the world has been drained, or cannot go on.
    async fn run(mut self, mut joined: Joined) -> Result<()> {
        loop {
            let ended = self.run_as_member(&mut joined).await;
            joined.run.abandon();
            self.zones.set(0);
            self.cost.set(0);
            let Joined { monitor, session, .. } = joined;
            drop(session);
            let Err(error) = ended else {
                tokio::join!(monitor.wait_for_observers(), self.resources.finish());
                return self.dir.write_marker();
            };
            self.tracker.record_loss(error)?;
            monitor.wait_for_observers().await;
            joined = match self.resources.stopping.clone().run_until_cancelled(self.join()).await {
                Some(joined) => joined?,
                None => return self.dir.write_marker(),
            };
        }
    }

    async fn run_as_member(
        &self,
        Joined { run, monitor, session, member }: &mut Joined,
    ) -> Result<()> {
        tokio::select! {
            error = self.send_heartbeats(run, session, member) => return Err(error),
            saved = monitor.run_until(drain_on_stop(member, &self.resources)) => saved?,
        }
        session.leave().await?;
        // By then the others know, and do not take the end of its links for a fault.
        sleep(2 * HEARTBEAT).await;
        Ok(())
    }

    async fn send_heartbeats(
        &self,
        run: &WorldRun,
        session: &ClusterSession,
        member: &SharedMember,
    ) -> Error {
        let (Resources { stats, links, live_settings, .. }, mut held) =
            (&self.resources, HeldLeases::default());
        loop {
            let next = Instant::now() + HEARTBEAT;
            let (commit_bytes, commits) = session.committed();
            let (peer_bytes, gateway_bytes) = (links.to_worlds.get(), links.to_gateways.get());
            let load = Load {
                peer_bytes,
                gateway_bytes,
                commit_bytes,
                commits,
                settings: live_settings.changes(),
                ..stats.load(run.epoch)
            };
            self.cost.set(load.cost as i64);
            let (heartbeat, sent) = member.with(|it, now| (it.heartbeat(load, now), now));
            let state = match session.heartbeat(heartbeat).await {
                Ok(state) => state,
                Err(error) => return error.into(),
            };
            publish_worlds(&state, &run.worlds);
            live_settings.adopt(&state);
            let kept = self.script.clone();
            run.query(move |world| _ = kept.lock().map(|mut it| *it = world.script().cloned()));
            let now @ HeldLeases { zones, global_shard, rooms } =
                HeldLeases::of(ClusterNodeId(run.epoch), &state);
            if std::mem::replace(&mut held, now) != now {
                tracing::info!(
                    zones,
                    commons = global_shard,
                    rooms,
                    "this world's leases have changed"
                );
                self.zones.set(zones as i64);
            }
            let has_claims = member.with(|it, now| {
                it.apply_state(state, sent, now);
                it.has_claims()
            });
            // A claim that fails is made again, so it is not quite at once.
            sleep_until(if has_claims { Instant::now() + HEARTBEAT / 25 } else { next }).await;
        }
    }
}

/// Resolves once the world has been told to stop, and has given away all that it can.
async fn drain_on_stop(member: &SharedMember, resources: &Resources) {
    resources.stopping.cancelled().await;
    member.with(|it, now| it.drain(now + resources.settings.match_drain));
    while !member.with(|it, _| it.is_drained()) {
        sleep(HEARTBEAT / 5).await;
    }
}
