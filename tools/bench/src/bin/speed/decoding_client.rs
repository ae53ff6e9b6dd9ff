//! A player that is the real Rust client. It decodes and draws everything, and aims at what it draws.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::Result;
use tokio::time::Instant;
use zonecast::__private::Walker;
use zonecast::client::{Client, Event};
use zonecast::{EntityId, Random};

use crate::accuracy::ScreenSample;
use crate::shots::{self, FIRE_INTERVAL, Fire};

const UPDATE_INTERVAL: Duration = Duration::from_millis(50);

/// What all the decoding clients have seen.
#[derive(Default)]
pub struct Observations {
    pub screens: Vec<ScreenSample>,
    /// For each shot that hit on its shooter's screen, whether the server named the same victim.
    pub agreements: Vec<bool>,
}

/// Walks. If it `looks`, it notes its screen about 5 times a second, and if it `fires`, it shoots once a
/// second. It returns only if the connection is lost.
pub async fn play(
    mut client: Client,
    looks: bool,
    fires: bool,
    mut random: Random,
    observations: &RefCell<Observations>,
) -> Result<()> {
    let (mut walker, mut victims) = (Walker::default(), BTreeMap::new());
    let mut fire_at = Instant::now() + FIRE_INTERVAL * random.range(0..=999) as u32 / 1000;
    loop {
        let alone = walker.steer(&mut client, &mut random);
        let mut wait = if looks { alone.min(UPDATE_INTERVAL) } else { alone };
        if fires {
            wait = wait.min(fire_at - Instant::now());
        }
        client.pump(wait).await?;
        let observations = &mut *observations.borrow_mut();
        while let Some(event) = client.poll_event() {
            if let Event::Reply { ticket, result } = event
                && let Some(victim) = victims.remove(&ticket)
            {
                // Neither a refusal nor a death in the meantime excuses a hit that was seen and not given.
                let hit: Option<EntityId> = result.map_or(Ok(None), |it| it.decode())?;
                observations.agreements.push(hit == Some(victim));
            }
        }
        if looks && random.chance(25) {
            observations.screens.extend(ScreenSample::of(&client));
        }
        if fires && Instant::now() >= fire_at {
            fire_at += FIRE_INTERVAL;
            match (shots::aim(&client, &mut random), client.me()) {
                (Some((fire, victim)), _) => _ = victims.insert(client.ask(&fire), victim),
                (None, Some(me)) => {
                    let fire = Fire::at_random(me.position().truncate(), &mut random);
                    client.send(&fire);
                }
                (None, None) => {}
            }
        }
    }
}
