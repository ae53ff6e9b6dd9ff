//! The island: its days and its leaders, which every player is shown, and what grows on it.

use crate::*;

#[derive(State, Default)]
pub struct Island {
    #[state(public)]
    pub day: u32,
    #[state(public)]
    pub is_night: bool,
    #[state(public)]
    pub changes_at: Tick,
    #[state(public)]
    pub leaders: Vec<Ranked>,
}

impl Entity for Island {
    type Mail = ();
    const BODY: Body = Body::EVERYWHERE;

    fn on_spawn(&mut self, ctx: &mut Context<()>) -> Outcome {
        ctx.every("clock", Duration::from_secs(1), ());
        (self.day, self.changes_at) = (1, ctx.tick_after(Duration::from_secs(60)));
        Ok(())
    }

    fn on_mail(&mut self, (): (), ctx: &mut Context<()>) -> Outcome {
        self.leaders = ctx.ranking("score").iter().take(10).cloned().collect();
        if ctx.now() >= self.changes_at {
            (self.day, self.is_night) = (self.day + u32::from(self.is_night), !self.is_night);
            let seconds = if self.is_night { 40 } else { 60 };
            self.changes_at = ctx.tick_after(Duration::from_secs(seconds));
        }
        Ok(())
    }
}

#[zonecast::data]
#[derive(Copy, Default)]
pub enum Good {
    #[default]
    Wood,
    Stone,
    Berries,
    Score,
}

/// A tree, or a bush if the map says that it gives berries.
#[derive(State, Default)]
pub struct Plant {
    #[state(public)]
    pub gives: Good,
    #[state(public)]
    pub taken: u32,
}

impl Entity for Plant {
    type Mail = Mail;
    const BODY: Body = Body::new().radius(550).solid(true);

    fn on_mail(&mut self, mail: Mail, ctx: &mut Context<Mail>) -> Outcome {
        match (mail, ctx.sender()) {
            (Mail::Hit { harvest: harvest @ 1.., .. }, Some(player)) if self.taken < 5 => {
                self.taken += harvest;
                ctx.send(player, Mail::Gain(self.gives, harvest));
                ctx.flash(Audience::Viewers, Event::Struck);
                ctx.set_timer("regrow", Duration::from_secs(30), Mail::Think);
            }
            (Mail::Think, _) => self.taken = 0,
            _ => {}
        }
        Ok(())
    }
}
