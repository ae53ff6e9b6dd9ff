//! Clans. A player's call to join passes through the list of clans to the clan, which answers it.

use crate::*;

#[zonecast::data]
pub enum ClanMail {
    Join {
        id: EntityId,
        player: String,
        name: String,
        word: String,
    },
    /// A member leaves a clan, or an empty clan the list.
    Leave(EntityId),
}

#[derive(State, Default)]
pub struct Clans {
    by_name: BTreeMap<String, Address<Clan>>,
}

impl Entity for Clans {
    type Mail = ClanMail;
    const BODY: Body = Body::NONE;

    fn on_mail(&mut self, mail: ClanMail, ctx: &mut Context<ClanMail>) -> Outcome {
        let ClanMail::Join { name, word, .. } = &mail else {
            self.by_name.retain(|_, clan| Some(clan.id()) != ctx.sender());
            return Ok(());
        };
        if !(1..=16).contains(&name.trim().chars().count()) || !(1..=64).contains(&word.len()) {
            return refuse("A clan needs a name of up to 16 letters, and a short secret word");
        }
        let new = Clan { name: name.trim().into(), word: word.clone(), ..Clan::default() };
        let entry = self.by_name.entry(new.name.to_lowercase());
        let clan = *entry.or_insert_with(|| Address::new(ctx.spawn(new, IVec2::ZERO)));
        ctx.forward(clan, mail, None);
        Ok(())
    }
}

#[derive(State, Default)]
pub struct Clan {
    #[state(public)]
    name: String,
    #[state(public)]
    members: BTreeMap<EntityId, String>,
    word: String,
}

impl Entity for Clan {
    type Mail = ClanMail;
    const BODY: Body = Body::EVERYWHERE;

    fn on_spawn(&mut self, ctx: &mut Context<ClanMail>) -> Outcome {
        ctx.show_only_to([ctx.id().into()]);
        Ok(())
    }

    fn on_mail(&mut self, mail: ClanMail, ctx: &mut Context<ClanMail>) -> Outcome {
        match mail {
            ClanMail::Join { word, .. } if word != self.word => refuse("That is not the word")?,
            ClanMail::Join { .. } if self.members.len() >= 20 => refuse("That clan is full")?,
            ClanMail::Join { id, player, .. } => {
                self.members.insert(id, player);
                let joined = Mail::Joined(Address::new(ctx.id()), self.name.clone());
                ctx.send_to(Address::<Player>::new(id), joined, None);
            }
            ClanMail::Leave(id) => _ = self.members.remove(&id),
        }
        if self.members.is_empty() {
            ctx.send_to(ctx.singleton::<Clans>(), ClanMail::Leave(ctx.id()), None);
            ctx.despawn();
        }
        Ok(())
    }
}
