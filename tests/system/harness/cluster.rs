//! Worlds and gateways around a database, with a network between them that can be cut.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};

use serde_json::Value;

use super::relay::Relay;
use super::{ADMIN_TOKEN, Database, Port, Server, Site, eventually};

/// From about this cost on, zones may be divided by load.
const BUSY: u64 = 1_500;

pub struct World {
    pub server: Server,
    pub is_cut_from_store: Arc<AtomicBool>,
    is_cut_from_peers: Arc<AtomicBool>,
    /// The others reach it through this.
    link: Relay,
    arguments: String,
    _claims: (Port, Vec<Relay>),
}

pub struct Cluster {
    pub worlds: Vec<World>,
    pub gateways: Vec<(Server, Port)>,
    pub store: String,
    pub site: Site,
    /// The node whose calls to other worlds are held, or 0.
    isolated_node: Arc<AtomicU64>,
}

/// The node of the world that a link is from, which its TLS handshake names.
fn calling_world(opening: &[u8]) -> Option<u64> {
    String::from_utf8_lossy(opening).split_once("world-")?.1.split_once(".zonecast")?.0.parse().ok()
}

fn url<'a>(addresses: impl Iterator<Item = &'a str>) -> String {
    format!("postgres://postgres@{}/postgres", Vec::from_iter(addresses).join(","))
}

impl Cluster {
    /// Its store is whichever of `databases` takes writes. `flags` are for the worlds.
    pub fn start(databases: &[&Database], [worlds, gateways]: [usize; 2], flags: &str) -> Cluster {
        let (store, site) = (url(databases.iter().map(|it| it.address())), Site::new());
        let mut cluster = Cluster {
            worlds: Vec::new(),
            gateways: Vec::new(),
            store,
            site,
            isolated_node: Arc::default(),
        };
        (0..worlds).for_each(|_| cluster.add_world(databases, flags));
        for client_port in (0..gateways).map(|_| Port::reserve()) {
            cluster.gateways.push((cluster.gateway(&client_port), client_port));
        }
        cluster.settle();
        cluster
    }

    fn add_world(&mut self, databases: &[&Database], flags: &str) {
        let [is_cut_from_store, is_cut_from_peers]: [Arc<AtomicBool>; 2] = Default::default();
        let (port, is_cut, isolated_node) =
            (Port::reserve(), is_cut_from_peers.clone(), self.isolated_node.clone());
        let link = Relay::to(port.to_string(), move |opening| {
            calling_world(opening)
                .is_some_and(|from| is_cut.load(Relaxed) || from == isolated_node.load(Relaxed))
        });
        let relay = |database: &&Database| {
            let is_cut = is_cut_from_store.clone();
            Relay::to(database.address().into(), move |_| is_cut.load(Relaxed))
        };
        let relays: Vec<_> = databases.iter().map(relay).collect();
        let (store, number) = (url(relays.iter().map(|it| &*it.address)), self.worlds.len());
        let arguments = format!(
            "--store {store} --listen {port} --advertise {} --data world{number} --set admin.token={ADMIN_TOKEN} {flags}",
            link.address
        );
        let (server, _claims) = (self.site.world(&arguments), (port, relays));
        self.worlds.push(World {
            server,
            is_cut_from_store,
            is_cut_from_peers,
            link,
            arguments,
            _claims,
        });
    }

    pub fn gateway(&self, client_port: &Port) -> Server {
        Server::for_players(
            self.site.run(&format!("gateway --store {} --listen {client_port}", self.store)),
        )
    }

    /// Starts another process in the place of a world that has ended.
    pub fn revive(&mut self, index: usize) {
        self.worlds[index].server = self.site.world(&self.worlds[index].arguments);
    }

    pub fn cut_from_peers(&mut self, index: usize, is_cut: bool) {
        self.isolated_node.store(if is_cut { self.node(index).unwrap() } else { 0 }, Relaxed);
        self.worlds[index].is_cut_from_peers.store(is_cut, Relaxed);
    }

    pub fn status(&self) -> Value {
        self.site.run(&format!("cluster status --json --store {}", self.store)).succeeds().json()
    }

    /// The latest node that the store lists for a world.
    pub fn node(&self, index: usize) -> Option<u64> {
        let (status, address) = (self.status(), &self.worlds[index].link.address);
        let nodes = status["nodes"].as_array().unwrap();
        nodes.iter().rfind(|node| node["address"] == **address)?["id"].as_u64()
    }

    /// Waits until every zone has an owner, and the node is none of them.
    pub fn await_takeover(&self, node: u64) {
        eventually("a takeover", || {
            let status = self.status();
            let mut zones = status["zones"].as_array().unwrap().iter();
            zones.all(|zone| zone["owner"].as_u64().is_some_and(|it| it != node)).then_some(())
        });
    }

    /// Waits until the worlds are all there, and have even shares: by count, unless they are busy.
    pub fn settle(&self) {
        eventually("even shares", || {
            let status = self.status();
            let worlds =
                status["nodes"].as_array().unwrap().iter().filter(|it| it["role"] == "world");
            let is_busy = worlds.clone().any(|it| it["load"]["cost"].as_u64() > Some(BUSY));
            let shares: Vec<_> = worlds.map(|it| it["zones"].as_u64().unwrap() as usize).collect();
            let zones = status["zones"].as_array().unwrap().len();
            let is_even = shares
                .iter()
                .all(|&it| it > 0 && (is_busy || it.abs_diff(zones / shares.len()) <= 1));
            (shares.len() == self.worlds.len() && is_even && shares.iter().sum::<usize>() == zones)
                .then_some(())
        });
    }

    /// Every saved entity.
    pub fn export(&self) -> Vec<Value> {
        self.site.run(&format!("snapshot save world.snap --store {}", self.store)).succeeds();
        self.site.exported("world.snap")
    }
}
