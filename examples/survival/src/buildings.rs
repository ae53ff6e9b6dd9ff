//! What players build.

use crate::*;

#[zonecast::data]
pub enum Building {
    Wall,
    Door,
    Fire,
    Plank,
}

#[derive(State, Default)]
pub struct Wall {
    #[state(public)]
    pub hp: u16,
    /// A door opens for its builder's clan, or for a builder who had none.
    #[state(public)]
    pub opens_for: Option<EntityId>,
}

impl Entity for Wall {
    type Mail = Mail;
    const BODY: Body = Body::new().rectangle(metres(1), metres(1)).solid(true);

    fn on_spawn(&mut self, ctx: &mut Context<Mail>) -> Outcome {
        self.hp = 200;
        ctx.let_through(self.opens_for.map(Group::from));
        Ok(())
    }

    fn on_mail(&mut self, mail: Mail, ctx: &mut Context<Mail>) -> Outcome {
        if is_destroyed(&mut self.hp, &mail, ctx) {
            ctx.despawn();
        }
        Ok(())
    }
}

/// Takes the damage if `mail` is a hit, and returns whether that was the last.
pub fn is_destroyed(hp: &mut u16, mail: &Mail, ctx: &mut Context<Mail>) -> bool {
    let &Mail::Hit { damage, .. } = mail else { return false };
    ctx.flash(Audience::Viewers, Event::Struck);
    *hp = hp.saturating_sub(damage);
    *hp == 0
}

#[derive(State, Default)]
pub struct Fire {}

impl Entity for Fire {
    type Mail = Mail;
    const BODY: Body = Body::new().radius(400).solid(true).hittable(false);

    fn on_spawn(&mut self, ctx: &mut Context<Mail>) -> Outcome {
        ctx.every("burn", Duration::from_secs(1), Mail::Warmth);
        ctx.after(Duration::from_secs(90), Mail::Think);
        Ok(())
    }

    fn on_mail(&mut self, mail: Mail, ctx: &mut Context<Mail>) -> Outcome {
        let players = ctx.nearby(metres(4)).into_iter().filter(Other::is::<Player>);
        match mail {
            Mail::Warmth => players.for_each(|it| ctx.signal(it.id, Mail::Warmth)),
            _ => ctx.despawn(),
        }
        Ok(())
    }
}
