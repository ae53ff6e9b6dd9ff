//! The routes that change something. Each is logged before it is done, and answered once it is on disk.

use std::net::IpAddr;

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Deserializer};
use serde_json::{Value, json};
use tokio::task::spawn_blocking;
use zonecast_protocol::EntityId;
use zonecast_protocol::account::{AccountId, Sanction, Secret, address_group};
use zonecast_protocol::saved::{Envelope, EnvelopeId, MailStage, Record, Topic};
use zonecast_protocol::upstream::is_plain;
use zonecast_world::{
    AccountInput, AccountTarget, Destination, MailInput, Moderation, SessionInput, TickInput,
    World, WorldInput, ZoneInput,
};

use super::call::{Call, NotFound, Unavailable, number};
use super::looking::{look, record, undelivered};
use super::referral;
use crate::host::{Host, hash_password};
use crate::settings::{Scope, Settings};

const MAX_REASON_CHARS: usize = 80;
const MAX_ANNOUNCEMENT_CHARS: usize = 500;

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Terms {
    reason: Option<String>,
    minutes: Option<u32>,
    /// `Some(None)` if it is null.
    #[serde(default, deserialize_with = "present")]
    address: Option<Option<IpAddr>>,
}

fn present<'de, D: Deserializer<'de>>(input: D) -> Result<Option<Option<IpAddr>>, D::Error> {
    Option::deserialize(input).map(Some)
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct NewPassword {
    password: Secret,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Announcement {
    text: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Resending {
    to: Option<EntityId>,
}

pub(super) async fn answer(path: &[&str], call: &Call, host: &Host) -> Result<Value> {
    let order = match path {
        ["entities", id, event] => {
            let (record, _) = record(EntityId(number(id)?), host).await?;
            let character = record.character.clone();
            let character =
                character.with_context(|| format!("entity {id} is not a player's character"))?;
            match *event {
                "move" => relocate(record, &character.name, call, host).await?,
                _ => judge(AccountTarget::Character(character.token), event, call, host).await?,
            }
        }
        ["accounts", id, event] => {
            judge(AccountTarget::Account(AccountId(number(id)?)), event, call, host).await?
        }
        ["announcements"] => announce(call)?,
        ["mail", id, event] => settle(EnvelopeId(number(id)?), event, call, host).await?,
        ["snapshots"] => return snapshot(call, host).await,
        ["settings"] => return tune(call, host).await,
        _ => return Err(NotFound::route()),
    };
    host.world.submit(order).await.context(Unavailable)?;
    referral::check_global_shard(host).await?;
    Ok(json!({ "saved": true }))
}

async fn relocate(record: Record, name: &str, call: &Call, host: &Host) -> Result<WorldInput> {
    let (id, to) = (record.id, call.json::<Destination>()?);
    let from = json!({ "map": record.map, "position": record.position.truncate() });
    let check = move |realm: &World| realm.check_destination(&record, &to).map(|()| to);
    let to = look(host, check).await?.map_err(anyhow::Error::msg)?;
    call.audit("moved a character", json!({ "id": id, "name": name, "from": from, "to": to }));
    Ok(WorldInput::Session(SessionInput::Move(id, Box::new(to))))
}

/// The terms in a call, from the time `now`. One that the event would not obey is refused. A reason or an
/// address that it leaves out is that of the `current` mute or ban, so extending one loses nothing.
fn sanction(event: &str, call: &Call, now: u64, current: Option<Sanction>) -> Result<Sanction> {
    let Terms { reason, minutes, address } = call.json()?;
    let current = current.filter(|it| it.holds(now)).unwrap_or_default();
    let reason = reason.unwrap_or(current.reason).trim().to_owned();
    let address = address.unwrap_or(current.address);
    ensure!(
        reason.chars().count() <= MAX_REASON_CHARS && is_plain(&reason),
        "a reason is one line of up to {MAX_REASON_CHARS} characters"
    );
    ensure!(minutes != Some(0), "`minutes` is at least 1, or absent for ever");
    ensure!(minutes.is_none() || event != "kick", "a kick takes no `minutes`");
    ensure!(address.is_none() || event == "ban", "only a ban takes an `address`");
    let address =
        address.map(|it| address_group(it).context("loopback cannot be banned")).transpose()?;
    Ok(Sanction { reason, until: minutes.map(|minutes| now + u64::from(minutes) * 60), address })
}

async fn judge(target: AccountTarget, event: &str, call: &Call, host: &Host) -> Result<WorldInput> {
    let read = move |it: &World| {
        it.account(target).map(|held| (it.unix_time(), it.profile(&held.1), held))
    };
    let (now, profile, (id, account)) =
        look(host, read).await?.ok_or_else(|| NotFound::error("such account"))?;
    let verdict = match event {
        "kick" => Moderation::Kick(sanction(event, call, now, None)?.reason),
        "mute" => Moderation::Mute(Some(sanction(event, call, now, account.mute)?)),
        "ban" => Moderation::Ban(Some(sanction(event, call, now, account.ban)?)),
        "unmute" => Moderation::Mute(None),
        "unban" => Moderation::Ban(None),
        "delete-account" => Moderation::Delete,
        "password" => {
            let NewPassword { password } = call.json()?;
            ensure!(account.password().is_some(), "this account has no password");
            password.check_as_password().or_else(|close| bail!(close.reason))?;
            Moderation::Password(spawn_blocking(move || hash_password(&password)).await?)
        }
        _ => return Err(NotFound::route()),
    };
    let (what, terms) = match &verdict {
        Moderation::Kick(reason) => ("kicked", json!({ "reason": reason })),
        Moderation::Mute(Some(mute)) => {
            ("muted", json!({ "reason": mute.reason, "until": mute.until }))
        }
        Moderation::Ban(Some(Sanction { reason, until, address })) => {
            ("banned", json!({ "reason": reason, "until": until, "address": address }))
        }
        Moderation::Mute(None) => ("unmuted", Value::Null),
        Moderation::Ban(None) => ("unbanned", Value::Null),
        Moderation::Password(_) => ("set the password of", Value::Null),
        Moderation::Delete => ("deleted", Value::Null),
    };
    let details = json!({
        "account": id, "name": profile.name, "characters": profile.characters,
        "deleted_names": account.deleted_names, "terms": terms,
    });
    call.audit(&format!("{what} an account"), details);
    // By its id if it has one, which holds even if the player deletes this character meanwhile.
    Ok(WorldInput::Account(AccountInput::Moderate(
        id.map_or(target, AccountTarget::Account),
        Box::new(verdict),
    )))
}

fn announce(call: &Call) -> Result<WorldInput> {
    let text = call.json::<Announcement>()?.text.trim().to_owned();
    ensure!(
        (1..=MAX_ANNOUNCEMENT_CHARS).contains(&text.chars().count()) && is_plain(&text),
        "an announcement is one line of 1 to {MAX_ANNOUNCEMENT_CHARS} characters"
    );
    call.audit("made an announcement", json!({ "text": text }));
    Ok(WorldInput::Zone(ZoneInput::Announcement(text)))
}

async fn settle(id: EnvelopeId, event: &str, call: &Call, host: &Host) -> Result<WorldInput> {
    let found = undelivered(host, id, 1).await?.pop().filter(|(found, _)| *found == id);
    let (_, envelope) =
        found.ok_or_else(|| NotFound::error(format!("undelivered letter {}", id.0)))?;
    let contents = zonecast_persistence::json::unpack(&envelope.mail)?;
    match event {
        "discard" => {
            call.audit("discarded a letter", json!({ "mail": contents }));
            Ok(WorldInput::Mail(MailInput::Settle(id, None)))
        }
        "resend" => {
            let to = call.json::<Resending>()?.to.unwrap_or(envelope.from);
            ensure!(
                to == envelope.from || envelope.topic == Topic::Game,
                "the engine's own mail cannot go to another entity"
            );
            let is_saved = host.store.load(to).await.context(Unavailable)?.is_some();
            ensure!(
                is_saved || look(host, move |it| it.has(to)).await?,
                "there is no entity {to} to send it to"
            );
            call.audit("resent a letter", json!({ "to": to, "mail": contents }));
            let again = Envelope { from: envelope.to, to, leg: MailStage::Outward, ..envelope };
            Ok(WorldInput::Mail(MailInput::Settle(id, Some(Box::new(again)))))
        }
        _ => Err(NotFound::route()),
    }
}

async fn snapshot(call: &Call, host: &Host) -> Result<Value> {
    call.audit("asked for a snapshot", Value::Null);
    host.world.submit(WorldInput::Tick(TickInput::Commit)).await.context(Unavailable)?;
    let (backups, store) = (host.backups.clone(), host.store.clone());
    let file = spawn_blocking(move || backups.keep("by-operator", &*store)).await?;
    Ok(json!({ "file": file.context(Unavailable)?.display().to_string() }))
}

/// Applies a `key=value` from each line: all of them, or none.
async fn tune(call: &Call, host: &Host) -> Result<Value> {
    let changes = str::from_utf8(&call.body)?;
    let mut settings = Settings { netcode: *host.netcode.borrow(), ..Settings::default() };
    for line in changes.lines().filter(|line| !line.trim().is_empty()) {
        settings.assign(
            line,
            |scope| scope == Scope::Live,
            "cannot change while the world runs",
        )?;
    }
    call.audit("changed settings", json!({ "changes": changes }));
    host.netcode.send_replace(settings.netcode);
    referral::to_all(call, host).await?;
    Ok(Settings::live(settings.netcode))
}
