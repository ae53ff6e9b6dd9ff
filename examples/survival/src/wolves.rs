//! What comes out at night.

use crate::*;

#[derive(State, Default)]
pub struct Den {}

impl Entity for Den {
    type Mail = ();
    const BODY: Body = Body::new().radius(900).solid(true).hittable(false);

    fn on_spawn(&mut self, ctx: &mut Context<()>) -> Outcome {
        ctx.every("wake", Duration::from_secs(16), ());
        Ok(())
    }

    /// The pack grows through each week.
    fn on_mail(&mut self, (): (), ctx: &mut Context<()>) -> Outcome {
        let island = ctx.read::<Island>(ctx.the::<Island>());
        if let Some(night) = island.filter(|it| it.is_night) {
            (0..=night.day % 7 / 2).for_each(|_| _ = ctx.spawn(Wolf { hp: 40 }, ctx.home()));
        }
        Ok(())
    }
}

#[derive(State, Default)]
pub struct Wolf {
    #[state(public)]
    pub hp: u16,
}

impl Entity for Wolf {
    type Mail = Mail;
    const BODY: Body = Body::new().radius(450).speed(4_400).keeping_apart();

    fn on_spawn(&mut self, ctx: &mut Context<Mail>) -> Outcome {
        ctx.every("hunt", Duration::from_secs(1), Mail::Think);
        Ok(())
    }

    fn on_mail(&mut self, mail: Mail, ctx: &mut Context<Mail>) -> Outcome {
        if is_destroyed(&mut self.hp, &mail, ctx) {
            ctx.send(ctx.sender().ok_or("nobody struck")?, Mail::Gain(Good::Score, 20));
            ctx.despawn();
        } else if ctx.read::<Island>(ctx.the::<Island>()).is_none_or(|it| !it.is_night) {
            ctx.despawn();
        } else if let Mail::Think = mail {
            // The whole pack picks the same prey: the weakest.
            let hp = |it: &Other| Some((ctx.read::<Player>(it.id)?.hp, it.id, it.position));
            let players = ctx.nearby(metres(45));
            let weakest = players.iter().filter_map(hp).min_by_key(|&(hp, id, _)| (hp, id));
            let Some((_, prey, at)) = weakest else { return Ok(()) };
            if let Some(bitten) = ctx.as_seen().ray(at, 1_300).hit.filter(|it| !it.is::<Wolf>()) {
                ctx.signal(bitten.id, Mail::Hit { damage: 6, harvest: 0 });
            }
            // If it has found no way round, it mostly goes straight on, and gnaws what is between.
            match ctx.following().is_none() && !ctx.can_see(at) && ctx.random().chance(75) {
                true => ctx.walk(at - ctx.position()),
                false => ctx.follow(prey, 1_100),
            }
        }
        Ok(())
    }
}
