//! Bot scenarios that compare where a client draws entities with where the server had them.

use std::time::{Duration, Instant};

use zonecast::Bot;
use zonecast::client::{Error, Session};
use zonecast_bench::screen::{NEAR_MM, compare};

use crate::samples::record;
use crate::truth::{Truth, TruthFeed};

/// This many bots check their screens. The rest decode everything too, but only walk.
const SAMPLING_CLIENTS: u32 = 50;
/// A link has stalled when its newest frame is this old, and is back when one is this fresh. A recorded
/// stall often delivers old frames and then stops again, so silence alone would not tell.
const STALLED_MS: f64 = 1_000.0;
const BACK_MS: f64 = 150.0;
/// A client is current when it draws no further behind the world than this, and draws it right.
const CURRENT_MS: f64 = 500.0;

/// `None` if the truth has not got as far as the client draws.
fn screen(session: &Session, truth: &Truth) -> Option<Vec<(f32, f32)>> {
    let time = Some(session.view_time()).filter(|time| time.ceil() <= truth.tick)?;
    let viewer = (session.me()?.id(), session.view_radius(), time);
    compare(&truth.bodies, viewer, |id| Some(session.entity(id)?.position()))
}

pub async fn accuracy(bot: &mut Bot, feed: &TruthFeed) -> Result<(), Error> {
    if bot.index() >= SAMPLING_CLIENTS {
        return bot.wander(Duration::MAX).await;
    }
    loop {
        let pause = bot.random().range(100..=300) as u64;
        bot.wander(Duration::from_millis(pause)).await?;
        let truth = feed.truth();
        let clock_error_ms = truth.lag_ms(bot.world_time()).abs();
        let Some(others) = screen(bot, &truth).filter(|_| bot.is_measured()) else { continue };
        let errors = |keep: fn(f32) -> bool| {
            others.iter().filter(move |other| keep(other.0)).map(|other| other.1)
        };
        record("clock_error_ms", [clock_error_ms as f32]);
        record("error_inside_15_m_mm", errors(|distance| distance <= NEAR_MM));
        record("error_beyond_15_m_mm", errors(|distance| distance > NEAR_MM));
        record("error_nearest_10_mm", errors(|_| true).take(10));
        record("error_all_shown_mm", errors(|_| true).filter(|error| error.is_finite()));
        record(
            "nearest_all_shown",
            [errors(|_| true).take_while(|error| error.is_finite()).count() as f32],
        );
        record("input_lead_ms", [bot.stats().input_lead.as_secs_f32() * 1000.0]);
        record("interpolation_delay_ms", [bot.stats().interpolation_delay.as_secs_f32() * 1000.0]);
        for (rank, error) in errors(|_| true).enumerate() {
            bot.share("neighbours_shown", error.is_finite());
            if rank < 40 {
                bot.share("nearest_40_shown", error.is_finite());
            }
        }
    }
}

/// Times how long a client takes to be current once its link is back after a stall.
pub async fn stalls(bot: &mut Bot, feed: &TruthFeed) -> Result<(), Error> {
    let (mut worst_lag, mut back_since) = (0.0f64, None::<Instant>);
    let millis = |since: Instant| since.elapsed().as_secs_f32() * 1000.0;
    loop {
        bot.wander(Duration::from_millis(20)).await?;
        let truth = feed.truth();
        let lag = truth.lag_ms(bot.newest_frame().into());
        if lag > STALLED_MS {
            worst_lag = worst_lag.max(lag);
            // It was never current in between, and this is how long it had been trying.
            record(
                "stalled_again_first_ms",
                back_since.take().map(|since| millis(since) - STALLED_MS as f32),
            );
        } else if lag <= BACK_MS && worst_lag > 0.0 {
            record("stall_ms", [std::mem::take(&mut worst_lag) as f32]);
            back_since = Some(Instant::now());
        }
        let right = |others: Vec<(f32, f32)>| others.iter().all(|&(_, error)| error <= 500.0);
        let is_current = |_: &mut Instant| {
            truth.lag_ms(bot.view_time()) <= CURRENT_MS && screen(bot, &truth).is_some_and(right)
        };
        record("recovery_ms", back_since.take_if(is_current).map(millis));
    }
}
