//! `bots --scenario rollback`: clients that spar, predicting as a page does. A match that has begun
//! is played to its end, even after the time is up.
//!
//! The variables `ARENA_FRAMES` (600) and `ARENA_PLAYERS` (2) say what kind of spar. A bot that is
//! left over waits for someone to type `/spar`.

use std::str::FromStr;
use std::time::Duration;

use zonecast::Bot;
use zonecast::client::{Error, Match, MatchOptions, MatchStats};
use zonecast::fixed::checksum;

use crate::arena::{Arena, DASH, FIRE, FRAME_RATE};
use crate::messages::Command;

const DRAW_EVERY: Duration = Duration::from_millis(16);
/// Beyond a match's own length: for loading, and for the result.
const SLACK: Duration = Duration::from_secs(45);

fn variable<T: FromStr>(name: &str, default: T) -> Result<T, Error> {
    let Ok(text) = std::env::var(name) else { return Ok(default) };
    text.parse().map_err(|_| Error::Unsendable(format!("{name} is {text:?}, which is no count")))
}

pub async fn play(bot: &mut Bot) -> Result<(), Error> {
    let (frames, players) = (variable("ARENA_FRAMES", 600)?, variable("ARENA_PLAYERS", 2)?);
    bot.allow_overtime(Duration::from_secs((frames / FRAME_RATE).into()) + SLACK);
    count(bot, MatchStats::default(), MatchStats::default());
    while !bot.time_left().is_zero() {
        bot.request(&Command::Spar { frames, players }).await?;
        while !bot.room().is_some_and(|room| room.is_open()) {
            if bot.time_left().is_zero() {
                bot.leave_room();
                return Ok(());
            }
            bot.rest(DRAW_EVERY).await?;
        }
        spar(bot).await?;
    }
    Ok(())
}

async fn spar(bot: &mut Bot) -> Result<(), Error> {
    let mut spar = Match::<Arena>::join(bot, MatchOptions::default().rollback())?;
    tracing::debug!("a spar has begun");
    let (mut counted, mut next_change) = (MatchStats::default(), 1);
    while spar.ending().is_none() {
        bot.rest(DRAW_EVERY).await?;
        if spar.frame() >= next_change {
            let random = bot.random();
            next_change = spar.frame() + random.range(4..=30) as u32;
            let buttons = [0, FIRE, FIRE, DASH][random.range(0..=3) as usize];
            spar.input(&(random.range(0..=16) as u8, random.range(0..=255) as u8, buttons))?;
        }
        spar.update(bot)?;
        count(bot, std::mem::replace(&mut counted, spar.stats()), spar.stats());
    }
    let (frame, checksum) = (spar.confirmed_frame(), checksum(spar.confirmed()));
    tracing::debug!("a spar has ended at frame {frame} with the checksum {checksum}");
    Ok(())
}

fn count(bot: &Bot, before: MatchStats, now: MatchStats) {
    bot.count("frames", now.frames - before.frames);
    bot.count("rollbacks", now.rollbacks - before.rollbacks);
    bot.count("desyncs", now.desyncs - before.desyncs);
}
