//! What a handler can send to other entities and to services, and how it answers.

use serde::Serialize;
use zonecast_protocol::saved::{
    ComesBack, Envelope, MailDetails, MailStage, Returned, ServiceRequest, Topic,
};
use zonecast_protocol::{EntityId, Raw};

use super::context::Context;
use super::entity::Entity;
use crate::handler::{HandlerRun, OUTSIDE, encode_mail};
use crate::limits::{MAX_REPLY_BYTES, check_limit, check_size};
use crate::rules::Address;

const MAX_REFUNDS: usize = 8;

impl<M: Serialize> Context<'_, M> {
    /// Where the mail being handled came from; `None` for timers and services' answers, and in
    /// other handlers.
    ///
    /// ```
    /// # use zonecast::*;
    /// # fn handler(ctx: &mut Context<()>) -> Outcome {
    /// // A wolf that is hit goes for whoever hit it.
    /// if let Some(attacker) = ctx.sender() {
    ///     ctx.follow(attacker, metres(1));
    /// }
    /// # Ok(()) }
    /// ```
    pub fn sender(&self) -> Option<EntityId> {
        self.run.sender
    }

    /// Why the mail being handled has come back. It is `None` in any handler but `on_returned`.
    ///
    /// ```
    /// # use zonecast::*;
    /// # fn on_returned(ctx: &mut Context<()>, notices: &mut Vec<String>) {
    /// if let Some(why) = ctx.why_returned() {
    ///     notices.push(format!("Your gift came back: {why}"));
    /// }
    /// # }
    /// ```
    pub fn why_returned(&self) -> Option<&Returned> {
        self.run.returned.as_ref()
    }

    /// Sends mail that is handled exactly once, across crashes too. It waits for a character who is
    /// offline. If it is refused, or its recipient is gone, it comes back to
    /// [`Entity::on_returned`](crate::game::Entity::on_returned).
    ///
    /// ```
    /// # use zonecast::*;
    /// # #[zonecast::data] enum Mail { Gold(u32) }
    /// # fn handler(ctx: &mut Context<Mail>, gold: &mut u32) -> Outcome {
    /// *gold = gold.checked_sub(10).ok_or("too poor")?;
    /// ctx.send(ctx.sender().ok_or("nobody asked")?, Mail::Gold(10));
    /// # Ok(()) }
    /// ```
    pub fn send(&mut self, to: EntityId, mail: M) {
        self.run.send_mail(to, MailStage::Outward, Topic::Game, &mail);
    }

    /// Sends mail that matters only now, such as damage. It is dropped if it is refused, its
    /// recipient is gone or offline, or the world stops first.
    ///
    /// ```
    /// # use zonecast::*;
    /// # #[zonecast::data] enum Mail { Hit }
    /// # fn handler(ctx: &mut Context<Mail>, victim: EntityId) -> Outcome {
    /// ctx.signal(victim, Mail::Hit);
    /// # Ok(()) }
    /// ```
    pub fn signal(&mut self, to: EntityId, mail: M) {
        self.run.send_mail(to, MailStage::Signal, Topic::Game, &mail);
    }

    /// Like [`Context::send`], for a kind with a mail type of its own. If the mail is not taken, this entity's
    /// `on_returned` gets `otherwise`. With `None` there is nothing to take back.
    ///
    /// ```
    /// # use zonecast::*;
    /// # #[zonecast::data] enum BankMail { Deposit(u32) }
    /// # #[zonecast::data] enum PlayerMail { Gold(u32) }
    /// # #[derive(State, Default)] struct Bank {}
    /// # impl Entity for Bank { type Mail = BankMail; }
    /// # fn handler(ctx: &mut Context<PlayerMail>, gold: &mut u32) -> Outcome {
    /// *gold = gold.checked_sub(10).ok_or("too poor")?;
    /// ctx.send_to(ctx.singleton::<Bank>(), BankMail::Deposit(10), Some(PlayerMail::Gold(10)));
    /// # Ok(()) }
    /// ```
    pub fn send_to<E: Entity>(&mut self, to: Address<E>, mail: E::Mail, otherwise: Option<M>) {
        self.send_or(to.id(), &mail, otherwise);
    }

    pub(crate) fn send_or(&mut self, to: EntityId, mail: &impl Serialize, otherwise: Option<M>) {
        let details = MailDetails { comes_back: comes_back(otherwise), ..MailDetails::default() };
        self.post(to, MailStage::Outward, mail, details);
    }

    /// Like [`Context::signal`], for a kind with a mail type of its own. [`Address`] has an example.
    pub fn signal_to<E: Entity>(&mut self, to: Address<E>, mail: E::Mail) {
        self.run.send_mail(to.id(), MailStage::Signal, Topic::Game, &mail);
    }

    /// Like [`Context::send_to`], and leaves the answer to the recipient. The command being handled then returns
    /// what that entity's `on_mail` [replies](Context::reply), or is refused for its reason, exactly once and across
    /// crashes too. One who is offline refuses. The recipient can forward it in turn: if it is refused in the end,
    /// each entity along the way gets its `otherwise`.
    ///
    /// By the time a player has the answer, its character has had `otherwise`, or whatever the recipient sent it.
    /// Its later commands do not wait for that.
    ///
    /// ```
    /// # use zonecast::*;
    /// # #[zonecast::data] enum ShopMail { Buy { paid: u32 } }
    /// # #[zonecast::data] enum PlayerMail { Gold(u32) }
    /// # #[derive(State, Default)] struct Shop {}
    /// # impl Entity for Shop { type Mail = ShopMail; }
    /// # fn on_command(ctx: &mut Context<PlayerMail>, gold: &mut u32) -> Outcome {
    /// *gold = gold.checked_sub(25).ok_or("too poor")?;
    /// ctx.forward(ctx.singleton::<Shop>(), ShopMail::Buy { paid: 25 }, Some(PlayerMail::Gold(25)));
    /// # Ok(()) }
    /// ```
    ///
    /// Only a handler's first `forward` is answered.
    pub fn forward<E: Entity>(&mut self, to: Address<E>, mail: E::Mail, otherwise: Option<M>) {
        self.forward_or(to.id(), &mail, otherwise);
    }

    pub(crate) fn forward_or(&mut self, to: EntityId, mail: &impl Serialize, otherwise: Option<M>) {
        let (comes_back, reply_to) = (comes_back(otherwise), self.run.reply_to.take());
        let refunds = std::mem::take(&mut self.run.refunds);
        check_limit(refunds.len() < MAX_REFUNDS, || {
            format!("a call is forwarded at most {MAX_REFUNDS} times with an `otherwise`")
        });
        self.post(
            to,
            MailStage::Prompt,
            mail,
            MailDetails { match_host: None, comes_back, reply_to, refunds, returned: None },
        );
    }

    fn post(
        &mut self,
        to: EntityId,
        stage: MailStage,
        mail: &impl Serialize,
        details: MailDetails,
    ) {
        let plain = Envelope::new(self.id(), to, stage, Topic::Game, encode_mail(mail));
        self.run.post(Envelope { details: Some(details.into()), ..plain });
    }

    /// Asks an outside service that is listed with `Game::service`. The request leaves once this
    /// tick is on disk, and the answer arrives as mail, exactly once.
    ///
    /// ```
    /// # use zonecast::*;
    /// # fn handler(ctx: &mut Context<()>, code: String) -> Outcome {
    /// ctx.ask("coupons", code);
    /// # Ok(()) }
    /// ```
    ///
    /// While 10,000 requests are unanswered in the whole world, an entity that has 8 of them is refused.
    ///
    /// # Panics
    /// If there is no such service.
    pub fn ask(&mut self, service: &str, request: impl Serialize) {
        let HandlerRun { view, id, effects, number, .. } = &*self.run;
        assert!(
            view.rules.services.iter().any(|it| it == service),
            "there is no service `{service}`"
        );
        self.run.check_requests();
        let key = format!("{}-{}-{id}-{number}-{}", view.epoch, view.tick, effects.len());
        let request = ServiceRequest { service: service.into(), key, request: Raw::of(&request) };
        self.run.send_mail(OUTSIDE, MailStage::Outward, Topic::Service, &request);
    }

    /// Sets the value that the command being handled returns to its client. Without one, it is nil. In `on_mail`, it
    /// answers a command that was [forwarded](Context::forward), or a route that has asked.
    ///
    /// ```
    /// # use zonecast::*;
    /// # fn handler(ctx: &mut Context<()>, gold: &mut u32) -> Outcome {
    /// let found = ctx.random().range(1..=6) as u32;
    /// *gold += found;
    /// ctx.reply(found);
    /// # Ok(()) }
    /// ```
    ///
    /// It may take up to 4 KiB.
    pub fn reply(&mut self, value: impl Serialize) {
        let value = Raw::of(&value);
        check_size("a reply", value.bytes().len(), MAX_REPLY_BYTES);
        self.run.reply = Some(value);
    }
}

fn comes_back(otherwise: Option<impl Serialize>) -> ComesBack {
    otherwise.map_or(ComesBack::Never, |mail| ComesBack::As(encode_mail(&mail)))
}
