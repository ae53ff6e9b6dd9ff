//! A session and a server joined by an ordered link, stepped a millisecond at a time.

use std::collections::VecDeque;
use std::time::Duration;

use zonecast_client::{Event, Options, Session, Status};
use zonecast_maths::Random;
use zonecast_protocol::{Moment, Tick};

use crate::server::{Server, TICK_MS};

/// The client's clock has nothing in common with the world's.
const CLIENT_EPOCH: Duration = Duration::from_secs(86_400);
const UPDATE_MS: u64 = 16;

pub struct Sim {
    pub session: Session,
    pub server: Server,
    pub random: Random,
    pub rtt_ms: u64,
    /// Up to this much is added to the round trip, half of it each way.
    pub jitter_ms: i32,
    /// Whether the game calls `update`.
    pub is_awake: bool,
    /// How far the world's clock has fallen behind.
    pub slip_ms: u64,
    ms: u64,
    stalled_until: u64,
    first_tick: Tick,
    up: VecDeque<(u64, Vec<u8>)>,
    down: VecDeque<(u64, Vec<u8>)>,
}

impl Sim {
    pub fn new(seed: u64, rtt_ms: u64, jitter_ms: i32, first_tick: Tick) -> Sim {
        Sim {
            session: Session::new(Options::guest("Ada")),
            server: Server::new(first_tick),
            random: Random::new(&[seed]),
            rtt_ms,
            jitter_ms,
            is_awake: true,
            slip_ms: 0,
            ms: 0,
            stalled_until: 0,
            first_tick,
            up: VecDeque::new(),
            down: VecDeque::new(),
        }
    }

    /// A session that has been playing for a second, with its events polled.
    pub fn playing(seed: u64, rtt_ms: u64, jitter_ms: i32) -> Sim {
        let mut sim = Sim::new(seed, rtt_ms, jitter_ms, Tick(1_000));
        sim.connect();
        sim.run(1_000);
        sim.events();
        sim
    }

    pub fn now(&self) -> Duration {
        CLIENT_EPOCH + Duration::from_millis(self.ms)
    }

    pub fn true_time(&self) -> Moment {
        let elapsed = (self.ms - self.slip_ms) * Moment::PER_TICK / TICK_MS;
        Moment(Moment::from(self.first_tick).0 + elapsed)
    }

    pub fn connect(&mut self) {
        self.session.opened(self.now());
        for _ in 0..5_000 {
            self.run(1);
            if self.session.status() == Status::Playing {
                return;
            }
        }
        panic!("the session is still {:?}", self.session.status());
    }

    pub fn cut(&mut self) {
        self.up.clear();
        self.down.clear();
        self.server.fall_silent();
        self.session.closed(None, self.now());
    }

    /// Holds everything in both directions for `ms`.
    pub fn stall(&mut self, ms: u64) {
        self.stalled_until = self.ms + ms;
    }

    pub fn send_down(&mut self, message: Vec<u8>) {
        let due = self.arrival();
        self.down.push_back((due, message));
    }

    fn arrival(&mut self) -> u64 {
        self.ms + self.rtt_ms / 2 + self.random.range(0..=self.jitter_ms / 2) as u64
    }

    pub fn events(&mut self) -> Vec<Event> {
        std::iter::from_fn(|| self.session.poll_event()).collect()
    }

    pub fn run(&mut self, ms: u64) {
        self.watch(ms, |_| {});
    }

    /// Runs for `ms`, calling `look` after each of the game's updates.
    pub fn watch(&mut self, ms: u64, mut look: impl FnMut(&mut Sim)) {
        for _ in 0..ms {
            self.ms += 1;
            self.exchange();
            if self.is_awake && self.ms.is_multiple_of(UPDATE_MS) {
                self.session.update(self.now());
                look(self);
            }
            while let Some(message) = self.session.poll_transmit() {
                let due = self.arrival();
                self.up.push_back((due, message));
            }
        }
    }

    fn exchange(&mut self) {
        if self.true_time().floor() > self.server.tick
            && let Some(frame) = self.server.step()
        {
            self.send_down(frame);
        }
        if self.ms < self.stalled_until {
            return;
        }
        while let Some((_, message)) = self.up.pop_front_if(|(due, _)| *due <= self.ms) {
            if let Some(answer) = self.server.receive(&message, self.true_time()) {
                self.send_down(answer);
            }
        }
        while let Some((_, message)) = self.down.pop_front_if(|(due, _)| *due <= self.ms) {
            self.session.receive(&message, self.now()).unwrap();
        }
    }
}

/// How many milliseconds `later` is after `earlier`.
pub fn ms_between(earlier: Moment, later: Moment) -> f64 {
    (later.0 as i64 - earlier.0 as i64) as f64 * TICK_MS as f64 / Moment::PER_TICK as f64
}
