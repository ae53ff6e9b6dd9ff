//! Every body's exact motion, and the world's clock, read from the world's link.

use std::collections::BTreeMap;
use std::io::{BufReader, Read, Write};
use std::net::TcpStream;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Instant;

use anyhow::{Result, bail};
use serde::Serialize;
use serde::de::DeserializeOwned;
use zonecast_protocol::changes::Change;
use zonecast_protocol::link::{Handshake, LINK_VERSION, News, ToGateway, ToWorld, proof};
use zonecast_protocol::motion::Track;
use zonecast_protocol::{EntityId, Moment, Tick, TickRate, pack};

/// How many ticks of motion to keep: more than any stall that is measured.
const MEMORY: u64 = 400;

pub struct Truth {
    pub bodies: BTreeMap<EntityId, Track>,
    /// The last tick that ended.
    pub tick: Tick,
    rate: TickRate,
    started: Instant,
    /// When tick 0 would have been, in milliseconds after `started`, had the world never slipped.
    origin_ms: f64,
    slipped_ms: f64,
}

impl Truth {
    /// How far `time` is behind the world's clock at this instant, in milliseconds.
    pub fn lag_ms(&self, time: Moment) -> f64 {
        let now = self.started.elapsed().as_secs_f64() * 1000.0 - self.origin_ms - self.slipped_ms;
        now - time.0 as f64 * f64::from(self.rate.tick_ms) / Moment::PER_TICK as f64
    }

    fn hear(&mut self, news: News<'_>) {
        match news {
            News::Zone { tick, changes, .. } => changes.iter().for_each(|change| match *change {
                Change::Present { id, motion, .. } | Change::Moved(id, motion) => {
                    let track = self.bodies.entry(id).or_default();
                    track.push(motion);
                    track.forget_before(tick.back(MEMORY));
                }
                Change::Gone(id) => _ = self.bodies.remove(&id),
                _ => {}
            }),
            News::End { tick, timing, .. } => {
                let due = self.started.elapsed().as_secs_f64()
                    - (timing.late + timing.slipped).as_secs_f64();
                let origin_ms = due * 1000.0 - tick.0 as f64 * f64::from(self.rate.tick_ms);
                (self.tick, self.origin_ms) = (tick, self.origin_ms.min(origin_ms));
                self.slipped_ms = timing.slipped.as_secs_f64() * 1000.0;
            }
            News::Durable(_) => {}
        }
    }
}

/// The truth, kept current by a thread of its own.
pub struct Oracle(Arc<Mutex<Truth>>);

struct Link(BufReader<TcpStream>);

impl Link {
    fn write(&mut self, message: &impl Serialize) -> Result<()> {
        let bytes = pack::encode_compact(message);
        Ok(self
            .0
            .get_mut()
            .write_all(&[&(bytes.len() as u32).to_be_bytes()[..], &bytes].concat())?)
    }

    fn read<T: DeserializeOwned>(&mut self) -> Result<T> {
        let mut length = [0; 4];
        self.0.read_exact(&mut length)?;
        let mut bytes = vec![0; u32::from_be_bytes(length) as usize];
        self.0.read_exact(&mut bytes)?;
        Ok(pack::decode(&bytes)?)
    }

    fn follow(mut self, truth: &Mutex<Truth>) -> Result<()> {
        loop {
            let ToGateway::News(news) = self.read()? else { continue };
            if matches!(news, News::End { tick, .. } if tick.0 % 20 == 0) {
                self.write(&ToWorld::Heartbeat)?;
            }
            truth.lock().expect("no reader panics").hear(news);
        }
    }
}

impl Oracle {
    pub fn attach(address: &str) -> Result<Oracle> {
        let mut link = Link(BufReader::new(TcpStream::connect(address)?));
        link.write(&Handshake::Hello(LINK_VERSION, [0; 32]))?;
        let Handshake::Challenge(theirs) = link.read()? else { bail!("the world refused") };
        link.write(&Handshake::Proof(proof("", "gateway", [[0; 32], theirs])))?;
        let Handshake::Proof(_) = link.read()? else { bail!("the world refused") };
        let ToGateway::Briefing(briefing) = link.read()? else {
            bail!("the world sent no briefing")
        };
        let truth = Arc::new(Mutex::new(Truth {
            bodies: BTreeMap::new(),
            tick: Tick(0),
            rate: briefing.rate,
            started: Instant::now(),
            origin_ms: f64::INFINITY,
            slipped_ms: 0.0,
        }));
        let shared = truth.clone();
        std::thread::spawn(move || {
            let ended = link.follow(&shared);
            eprintln!("the truth was lost, so the figures would be wrong: {ended:?}");
            std::process::exit(1);
        });
        Ok(Oracle(truth))
    }

    pub fn truth(&self) -> MutexGuard<'_, Truth> {
        self.0.lock().expect("no reader panics")
    }
}
