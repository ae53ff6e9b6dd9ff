//! Keeps a world in its cluster. Whatever goes wrong between it and the store, the answer is the same:
//! drop all that is not saved, and join again as a new node.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Error, Result};
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::registry::Registry;
use tokio::time::{Instant, sleep_until};
use tokio_util::sync::CancellationToken;
use xxhash_rust::xxh3::xxh3_64;
use zonecast_persistence::{NodeSession, PostgresStore};
use zonecast_protocol::Tick;
use zonecast_protocol::cluster::{Candidate, ClusterState, LeaseId, Load, NodeId, Role};
use zonecast_protocol::link::proof;
use zonecast_world::World;
use zonecast_world::actors::SharedMember;
use zonecast_world::cluster::{self, Member};

use super::ending::Ending;
use super::member_dir::MemberDir;
use super::{Backups, Fixtures, Keeping, Stay, opening};
use crate::cluster::{Standing, announce};
use crate::link;
use crate::metrics::LinkMeters;

/// What a world needs to join a cluster.
#[derive(Clone)]
pub(crate) struct ClusterConfig {
    pub store: PostgresStore,
    /// That of its links.
    pub secret: Option<String>,
    /// Where the others reach its link port.
    pub address: String,
}

pub(super) struct Joiner {
    enlistment: ClusterConfig,
    fixtures: Fixtures,
    backups: Backups,
    links: LinkMeters,
    stopping: CancellationToken,
    standing: Standing,
    zones: Gauge,
    former: Option<NodeId>,
    dir: Arc<MemberDir>,
}

/// The leases of one world.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct Holdings {
    zones: usize,
    global_shard: bool,
    rooms: bool,
}

impl Holdings {
    fn of(node: NodeId, cluster_state: &ClusterState) -> Holdings {
        let has =
            |id: &LeaseId| cluster_state.leases.get(id).is_some_and(|it| it.owner == Some(node));
        let own = cluster_state.leases.iter().filter(|(_, it)| it.owner == Some(node));
        let zones = own.filter_map(|(id, _)| id.zone()).count();
        Holdings { zones, global_shard: has(&LeaseId::GLOBAL_SHARD), rooms: has(&LeaseId::ROOMS) }
    }
}

/// A stay, with what keeps it going.
pub(super) struct Joined {
    stay: Arc<Stay>,
    ending: Ending,
    session: Arc<NodeSession>,
    member: SharedMember,
}

impl Joiner {
    pub fn new(
        enlistment: ClusterConfig,
        fixtures: Fixtures,
        (backups, links, stopping): (Backups, LinkMeters, CancellationToken),
        registry: &mut Registry,
    ) -> Result<Joiner> {
        let dir = MemberDir::open(&fixtures.data, enlistment.store.clone())?;
        backups.check_writable()?;
        let (standing, zones) = (Standing::new(Role::World, registry), Gauge::default());
        registry.register("cluster_zones", "Zones whose leases this world has", zones.clone());
        Ok(Joiner {
            enlistment,
            fixtures,
            backups,
            links,
            stopping,
            standing,
            zones,
            former: None,
            dir,
        })
    }

    /// Tries for as long as there is any point.
    pub async fn join(&mut self) -> Result<Joined> {
        loop {
            match self.try_to_join().await {
                Ok(joined) => return Ok(joined),
                Err(error) => self.standing.wait_out(error).await?,
            }
        }
    }

    async fn try_to_join(&mut self) -> Result<Joined> {
        let (ClusterConfig { store, address, secret }, fixtures) =
            (&self.enlistment, &self.fixtures);
        let (rules, lease) = (&fixtures.rules, fixtures.settings.lease);
        // A world with another secret could take zones that nobody can reach.
        let secret =
            proof(link::secret_or_local(secret.as_deref())?, "cluster", Default::default());
        let fingerprint = cluster::fingerprint(rules) ^ xxh3_64(&secret);
        if self.former.is_none() {
            self.dir.check_store()?;
        }
        if let Some(founding) = store.lock_for_setup(fingerprint).await? {
            opening::prepare(rules, store, &fixtures.data, &self.backups).await?;
            founding.finish(&cluster::leases(rules)).await?;
        } else if self.former.is_none() {
            opening::vet(rules, store)?;
        }
        let (role, address, period) = (Role::World, address.clone(), rules.rate().period());
        let (former, reached): (_, Tick) = (self.former, fixtures.stats.last_tick());
        let candidate = Candidate { role, address, lease, former, period, reached, fingerprint };
        let (membership, session) = store.join(candidate).await?;
        if self.former.replace(membership.node).is_none() {
            self.dir.keep_note(membership.meta.seed)?;
        }
        self.standing.joined(membership.node);

        let member = Member::new(&membership, rules.rate(), lease, Duration::ZERO);
        let (member, session) = (SharedMember::new(member), Arc::new(session));
        let realm = World::join_cluster(rules.clone(), &membership, fixtures.settings.admissions);
        let keeping = Keeping::Shared {
            session: session.clone(),
            member: member.clone(),
            era: membership.era,
        };
        let (stay, ending) = Stay::start(fixtures, realm, keeping);
        Ok(Joined { stay, ending, session, member })
    }

    /// Runs until the world has been drained, or cannot go on.
    pub async fn run(mut self, mut joined: Joined) -> Result<()> {
        loop {
            let ended = self.attend(&mut joined).await;
            joined.stay.abandon();
            self.zones.set(0);
            let Joined { ending, session, .. } = joined;
            drop(session);
            let Err(error) = ended else {
                tokio::join!(ending.finish(), self.fixtures.finish());
                return self.dir.write_note();
            };
            self.standing.lost(error)?;
            ending.finish().await;
            joined = match self.stopping.clone().run_until_cancelled(self.join()).await {
                Some(joined) => joined?,
                None => return self.dir.write_note(),
            };
        }
    }

    async fn attend(&self, Joined { stay, ending, session, member }: &mut Joined) -> Result<()> {
        let beats = self.beat(stay, session, member);
        let saving = async {
            tokio::select! {
                ended = ending.wait() => ended,
                () = drained(member, &self.stopping) => ending.stop(stay).await,
            }
        };
        tokio::select! {
            error = beats => return Err(error),
            saved = saving => saved?,
        }
        session.leave().await?;
        // By then the others have heard, and do not take the end of its links for a fault.
        tokio::time::sleep(2 * Member::HEARTBEAT_INTERVAL).await;
        Ok(())
    }

    async fn beat(&self, stay: &Stay, session: &NodeSession, member: &SharedMember) -> Error {
        let (node, stats) = (NodeId(stay.epoch), &self.fixtures.stats);
        let mut holdings = Holdings::default();
        loop {
            let next = Instant::now() + Member::HEARTBEAT_INTERVAL;
            let (commit_bytes, commits) = session.committed();
            let load = Load {
                peer_bytes: self.links.to_worlds.get(),
                gateway_bytes: self.links.to_gateways.get(),
                commit_bytes,
                commits,
                ..stats.load(stay.epoch)
            };
            let (beat, asked) = member.with(|it, now| (it.heartbeat(load, now), now));
            let cluster_state = match session.heartbeat(beat).await {
                Ok(cluster_state) => cluster_state,
                Err(error) => return error.into(),
            };
            announce(&cluster_state, &stay.worlds);
            let now @ Holdings { zones, global_shard, rooms } = Holdings::of(node, &cluster_state);
            if std::mem::replace(&mut holdings, now) != now {
                tracing::info!(zones, global_shard, rooms, "this world's leases have changed");
                self.zones.set(zones as i64);
            }
            let has_claims = member.with(|it, now| {
                it.apply_state(cluster_state, asked, now);
                it.has_claims()
            });
            // A claim that fails is made again, so it is not quite at once.
            sleep_until(if has_claims {
                Instant::now() + Member::HEARTBEAT_INTERVAL / 25
            } else {
                next
            })
            .await;
        }
    }
}

/// Resolves once the world has been told to stop, and has given away all that it can.
async fn drained(member: &SharedMember, stopping: &CancellationToken) {
    stopping.cancelled().await;
    member.with(|it, _| it.drain());
    while !member.with(|it, _| it.is_drained()) {
        tokio::time::sleep(Member::HEARTBEAT_INTERVAL / 5).await;
    }
}
