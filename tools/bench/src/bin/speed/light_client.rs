//! A cheap stand-in for a player. It sends all that a real client does, but decodes only each frame's header
//! and its own body, so that one core can drive thousands.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use futures_util::{SinkExt, StreamExt};
use tokio::net::TcpStream;
use tokio::time::{Instant, sleep, sleep_until};
use tokio_tungstenite::tungstenite::Message;
use tokio_tungstenite::tungstenite::protocol::WebSocketConfig;
use tokio_tungstenite::{MaybeTlsStream, WebSocketStream, connect_async_with_config};
use zonecast::__private::Walker;
use zonecast::{IVec2, Random, Tick};
use zonecast_maths::controller::{FULL, Intent};
use zonecast_maths::geometry::bearing;
use zonecast_protocol::VERSION;
use zonecast_protocol::chunks::CHUNKS;
use zonecast_protocol::crowd::CROWDS;
use zonecast_protocol::downstream::{Downstream, Own, PATCHES, Welcome, websocket_framing};
use zonecast_protocol::pack::Named;
use zonecast_protocol::upstream::{Claim, Delivery, Hello, Input, Upstream};

use crate::shots::{FIRE_INTERVAL, Fire};
use crate::turns::{Arrivals, MotionReader};

/// As in the SDKs.
const RENEW: Duration = Duration::from_millis(1_500);
const PING: Duration = Duration::from_secs(2);

/// How far ahead of its newest frame it stamps an input, in ticks.
const LEAD: u64 = 3;

type Socket = WebSocketStream<MaybeTlsStream<TcpStream>>;

/// What all the players have received and sent.
#[derive(Default)]
pub struct Totals {
    pub frames: u64,
    pub bytes: u64,
    pub framing_bytes: u64,
    pub shots: u64,
    /// That of the newest frame.
    pub tick: Tick,
    /// Between one client's frames, in milliseconds.
    pub gaps: Vec<f32>,
    pub arrivals: Arrivals,
}

pub struct LightClient {
    socket: Socket,
    welcome: Box<Welcome>,
    newest: (Tick, Instant),
    own: Option<Own>,
    /// The inputs since that.
    inputs: VecDeque<Input>,
    held: (IVec2, Instant),
    seq: u64,
    motion_reader: Option<Box<MotionReader>>,
}

impl LightClient {
    /// Logs in, trying again for as long as the server says that it is busy.
    pub async fn join(url: &str, name: String) -> Result<LightClient> {
        let (capabilities, name) = (vec![PATCHES.into(), CHUNKS.into(), CROWDS.into()], Some(name));
        let hello = Hello { version: VERSION, capabilities, name, ..Hello::default() };
        loop {
            let config = WebSocketConfig::default().read_buffer_size(2048);
            let (mut socket, _) = connect_async_with_config(url, Some(config), true).await?;
            socket.send(Message::binary(Upstream::Hello(hello.clone()).encode())).await?;
            while let Some(message) = socket.next().await {
                if let Message::Binary(bytes) = message?
                    && let Some(Downstream::Welcome(welcome)) = Downstream::decode(&bytes)?
                {
                    let (now, inputs) = (Instant::now(), VecDeque::new());
                    let (newest, held) = ((welcome.tick, now), (IVec2::ZERO, now));
                    return Ok(LightClient {
                        socket,
                        welcome,
                        newest,
                        own: None,
                        inputs,
                        held,
                        seq: 0,
                        motion_reader: None,
                    });
                }
            }
            sleep(Duration::from_millis(250)).await;
        }
    }

    /// From now on it also decodes whose motion each frame brings.
    pub fn read_motion(&mut self) {
        self.motion_reader = Some(Box::default());
    }

    /// Walks, and with `fires`, shoots once a second. It returns only if the connection is lost.
    pub async fn play(
        mut self,
        fires: bool,
        mut random: Random,
        totals: &RefCell<Totals>,
    ) -> Result<()> {
        let mut soon = |span: Duration| Instant::now() + span * random.range(0..=999) as u32 / 1000;
        let (mut ping_at, mut fire_at) = (soon(PING), soon(FIRE_INTERVAL));
        let (mut walker, mut timer) = (Walker::default(), Box::pin(sleep_until(Instant::now())));
        loop {
            tokio::select! {
                biased;
                message = self.socket.next() => {
                    self.read(message.context("it was disconnected")??, totals)?;
                    continue;
                }
                () = &mut timer => {}
            }
            let now = Instant::now();
            let elapsed = self.welcome.rate.ticks(now - self.newest.1).saturating_sub(1);
            let tick = self.newest.0 + elapsed + LEAD;
            let body = self.own.as_ref().map(|own| (self.position(own, tick), own.movement.radius));
            let (direction, alone) = walker.heading(body.zip(Some(&self.welcome.map)), &mut random);
            if direction != self.held.0 || now >= self.held.1 + RENEW {
                (self.held, self.seq) = ((direction, now), self.seq + 1);
                let intent = Intent { direction, facing: bearing(direction), jump: false };
                let input = Input { seq: self.seq, tick, intent, ability: None };
                self.inputs.push_back(input);
                self.send(Upstream::Input(input)).await?;
            }
            if now >= ping_at {
                ping_at += PING;
                self.send(Upstream::Ping(0)).await?;
            }
            if now >= fire_at {
                fire_at += FIRE_INTERVAL;
                if let Some((here, _)) = body.filter(|_| fires) {
                    totals.borrow_mut().shots += 1;
                    self.send(self.shot(here, tick, &mut random)).await?;
                }
            }
            timer.as_mut().reset((now + alone).min(self.held.1 + RENEW).min(ping_at).min(fire_at));
        }
    }

    async fn send(&mut self, message: Upstream) -> Result<()> {
        Ok(self.socket.send(Message::binary(message.encode())).await?)
    }

    fn shot(&self, here: IVec2, tick: Tick, random: &mut Random) -> Upstream {
        let command =
            Named::of(&Fire::at_random(here, random)).expect("it is a variant of an enum");
        let (frame, behind) = (self.newest.0, self.welcome.delay_ticks);
        Upstream::Command {
            delivery: Delivery::Volatile { reference: 0 },
            command,
            claim: Some(Claim { at: tick.into(), seen: frame.back(behind).into(), frame }),
        }
    }

    /// Where the body will be on the tick before `tick`, on open ground.
    fn position(&self, own: &Own, tick: Tick) -> IVec2 {
        let turns = self.inputs.iter().map(|input| (input.tick, input.intent.direction));
        let (mut at, mut from, mut held) =
            (own.kinetics.position.truncate(), own.tick + 1, own.direction);
        for (until, direction) in turns.chain([(tick, IVec2::ZERO)]) {
            at += held * own.movement.speed * until.since(from) as i32 / FULL;
            (from, held) = (until.max(from), direction);
        }
        at
    }

    fn read(&mut self, message: Message, totals: &RefCell<Totals>) -> Result<()> {
        let Message::Binary(bytes) = message else { return Ok(()) };
        let totals = &mut *totals.borrow_mut();
        totals.bytes += bytes.len() as u64;
        totals.framing_bytes += websocket_framing(bytes.len()) as u64;
        match Downstream::decode(&bytes)? {
            Some(Downstream::Frame(frame)) => {
                let (tick, now) = (self.newest.0 + frame.advance, Instant::now());
                totals.frames += 1;
                totals.tick = totals.tick.max(tick);
                totals.gaps.push((now - self.newest.1).as_secs_f32() * 1000.0);
                self.newest = (tick, now);
                if let Some(reader) = &mut self.motion_reader {
                    reader.read(&frame, tick, &self.welcome, &mut totals.arrivals)?;
                }
                if !frame.own.is_empty() {
                    let own = self.own.insert(Own::decode(frame.own, tick)?);
                    self.inputs.retain(|input| input.seq > own.ack);
                }
            }
            Some(Downstream::Pong(_, time)) => {
                self.motion_reader.iter_mut().for_each(|it| it.note_pong(time))
            }
            Some(Downstream::Pace(_, delay_ticks)) => self.welcome.delay_ticks = delay_ticks,
            Some(Downstream::Welcome(_) | Downstream::Waiting) => {
                bail!("it was made to start over")
            }
            _ => {}
        }
        Ok(())
    }
}
