//! The handlers of the admin API's `POST` routes. Each is logged before it is done, and answered once it is on disk.

use std::net::IpAddr;

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde::{Deserialize, Deserializer};
use serde_json::{Value, json};
use tokio::task::spawn_blocking;
use zonecast_protocol::EntityId;
use zonecast_protocol::account::{AccountId, Sanction, Secret, address_group};
use zonecast_protocol::saved::{Envelope, EnvelopeId, MailStage, Record, SavedCharacter, Topic};
use zonecast_protocol::upstream::is_plain;
use zonecast_scripting::Script;
use zonecast_world::{
    AccountInput, AccountTarget, Destination, MailInput, Moderation, SessionInput, TickInput,
    World, WorldInput, ZoneInput,
};

use super::peers;
use super::queries::{load_entity, load_undelivered};
use super::request::{AdminRequest, UNAVAILABLE, no_route, not_found, read_world};
use crate::auth::hash_password;
use crate::host::Host;
use crate::settings::Settings;

const MAX_REASON_CHARS: usize = 80;
const MAX_ANNOUNCEMENT_CHARS: usize = 500;

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct SanctionTerms {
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
struct Resend {
    to: Option<EntityId>,
}

/// Gives the world an input, and waits until its effects are on disk.
async fn submit(input: WorldInput, host: &Host) -> Result<Value> {
    host.world.submit(input).await.context(UNAVAILABLE)?;
    peers::check_global_shard(host).await?;
    Ok(json!({ "saved": true }))
}

/// The entity that the request's path names, which must be a player's character.
async fn load_character(request: &AdminRequest, host: &Host) -> Result<(Record, SavedCharacter)> {
    let id = EntityId(request.id()?);
    let (record, _) = load_entity(id, host).await?;
    let character = record.character.clone();
    Ok((record, character.with_context(|| format!("entity {id} is not a player's character"))?))
}

pub(super) async fn move_character(request: &AdminRequest, host: &Host) -> Result<Value> {
    let (record, SavedCharacter { name, .. }) = load_character(request, host).await?;
    let (id, to) = (record.id, request.json::<Destination>()?);
    let from = json!({ "map": record.map, "position": record.position.truncate() });
    let check = move |world: &World| world.check_destination(&record, &to).map(|()| to);
    let to = read_world(host, check).await?.map_err(anyhow::Error::msg)?;
    request.audit("moved a character", json!({ "id": id, "name": name, "from": from, "to": to }));
    submit(WorldInput::Session(SessionInput::Move(id, Box::new(to))), host).await
}

/// The terms in a request, from the time `now`. One that the action would not obey is refused. A reason or an
/// address that it leaves out is that of the `current` mute or ban, so extending one loses nothing.
fn sanction(
    action: &str,
    request: &AdminRequest,
    now: u64,
    current: Option<Sanction>,
) -> Result<Sanction> {
    let SanctionTerms { reason, minutes, address } = request.json()?;
    let current = current.filter(|it| it.holds(now)).unwrap_or_default();
    let reason = reason.unwrap_or(current.reason).trim().to_owned();
    let address = address.unwrap_or(current.address);
    ensure!(
        reason.chars().count() <= MAX_REASON_CHARS && is_plain(&reason),
        "a reason is one line of up to {MAX_REASON_CHARS} characters"
    );
    ensure!(minutes != Some(0), "`minutes` is at least 1, or absent for ever");
    ensure!(minutes.is_none() || action != "kick", "a kick takes no `minutes`");
    ensure!(address.is_none() || action == "ban", "only a ban takes an `address`");
    let address =
        address.map(|it| address_group(it).context("loopback cannot be banned")).transpose()?;
    Ok(Sanction { reason, until: minutes.map(|minutes| now + u64::from(minutes) * 60), address })
}

pub(super) async fn moderate_character(request: &AdminRequest, host: &Host) -> Result<Value> {
    let (_, character) = load_character(request, host).await?;
    moderate(AccountTarget::Character(character.token), request, host).await
}

pub(super) async fn moderate_account(request: &AdminRequest, host: &Host) -> Result<Value> {
    moderate(AccountTarget::Account(AccountId(request.id()?)), request, host).await
}

async fn moderate(target: AccountTarget, request: &AdminRequest, host: &Host) -> Result<Value> {
    let action = request.segment("action");
    let read = move |it: &World| {
        it.account(target).map(|entry| (it.unix_time(), it.profile(&entry.1), entry))
    };
    let (now, profile, (id, account)) =
        read_world(host, read).await?.ok_or_else(|| not_found("such account"))?;
    let moderation = match action {
        "kick" => Moderation::Kick(sanction(action, request, now, None)?.reason),
        "mute" => Moderation::Mute(Some(sanction(action, request, now, account.mute)?)),
        "ban" => Moderation::Ban(Some(sanction(action, request, now, account.ban)?)),
        "unmute" => Moderation::Mute(None),
        "unban" => Moderation::Ban(None),
        "delete-account" => Moderation::Delete,
        "password" => {
            let NewPassword { password } = request.json()?;
            ensure!(account.password().is_some(), "this account has no password");
            password.check_as_password().or_else(|close| bail!(close.reason))?;
            Moderation::Password(spawn_blocking(move || hash_password(&password)).await?)
        }
        _ => return Err(no_route()),
    };
    let (what, terms) = match &moderation {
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
    request.audit(&format!("{what} an account"), details);
    // By its id if it has one, which holds even if the player deletes this character meanwhile.
    let target = id.map_or(target, AccountTarget::Account);
    submit(WorldInput::Account(AccountInput::Moderate(target, Box::new(moderation))), host).await
}

pub(super) async fn announce(request: &AdminRequest, host: &Host) -> Result<Value> {
    let text = request.json::<Announcement>()?.text.trim().to_owned();
    ensure!(
        (1..=MAX_ANNOUNCEMENT_CHARS).contains(&text.chars().count()) && is_plain(&text),
        "an announcement is one line of 1 to {MAX_ANNOUNCEMENT_CHARS} characters"
    );
    request.audit("made an announcement", json!({ "text": text }));
    submit(WorldInput::Zone(ZoneInput::Announcement(text)), host).await
}

pub(super) async fn swap_rules(request: &AdminRequest, host: &Host) -> Result<Value> {
    let running = read_world(host, |world| world.script().map(|it| it.script.clone())).await?;
    let running = running.context("this game has no rules in TypeScript")?;
    let bundle = request.json()?;
    let script = tokio::task::spawn_blocking(|| Script::load(bundle)).await??;
    running.check_swap(&script).map_err(|change| {
        anyhow!("{change}, and a swap replaces only handlers, commands and events: restart the world instead")
    })?;
    let version = json!({ "rules": script.to_string() });
    request.audit("swapped the rules", version.clone());
    submit(WorldInput::Swap(script), host).await.map(|_| version)
}

/// The undelivered message that the request's path names, and its contents as JSON.
async fn load_mail(request: &AdminRequest, host: &Host) -> Result<(EnvelopeId, Envelope, Value)> {
    let id = EnvelopeId(request.id()?);
    let found = load_undelivered(host, id, 1).await?.pop().filter(|(found, _)| *found == id);
    let (_, envelope) = found.ok_or_else(|| not_found(format!("undelivered letter {}", id.0)))?;
    let contents = zonecast_persistence::json::unpack(&envelope.mail)?;
    Ok((id, envelope, contents))
}

pub(super) async fn discard_mail(request: &AdminRequest, host: &Host) -> Result<Value> {
    let (id, _, contents) = load_mail(request, host).await?;
    request.audit("discarded a letter", json!({ "mail": contents }));
    submit(WorldInput::Mail(MailInput::Settle(id, None)), host).await
}

pub(super) async fn resend_mail(request: &AdminRequest, host: &Host) -> Result<Value> {
    let (id, envelope, contents) = load_mail(request, host).await?;
    // A refund is for the entity that sent the first mail, and not for the one that refused that.
    let owed = envelope.is_refund().then_some(envelope.to);
    let to = request.json::<Resend>()?.to.or(owed).unwrap_or(envelope.from);
    ensure!(
        to == envelope.from || envelope.topic == Topic::Game,
        "the engine's own mail cannot go to another entity"
    );
    let is_saved = host.store.load(to).await.context(UNAVAILABLE)?.is_some();
    ensure!(
        is_saved || read_world(host, move |it| it.has(to)).await?,
        "there is no entity {to} to send it to"
    );
    request.audit("resent a letter", json!({ "to": to, "mail": contents }));
    let again = match owed == Some(to) {
        true => Envelope { stage: MailStage::Returning, ..envelope },
        false => Envelope::new(envelope.to, to, MailStage::Outward, envelope.topic, envelope.mail),
    };
    submit(WorldInput::Mail(MailInput::Settle(id, Some(Box::new(again)))), host).await
}

pub(super) async fn take_snapshot(request: &AdminRequest, host: &Host) -> Result<Value> {
    request.audit("asked for a snapshot", Value::Null);
    host.world.submit(WorldInput::Tick(TickInput::Commit)).await.context(UNAVAILABLE)?;
    let (backups, store) = (host.backups.clone(), host.store.clone());
    let file = spawn_blocking(move || backups.keep("by-operator", &*store)).await?;
    Ok(json!({ "file": file.context(UNAVAILABLE)?.display().to_string() }))
}

/// Applies a `key=value` from each line: all of them, or none.
pub(super) async fn change_settings(request: &AdminRequest, host: &Host) -> Result<Value> {
    let changes = str::from_utf8(&request.body)?;
    // Or this change could get the version of one that another world has just made.
    host.live_settings.adopt(&peers::cluster_state(host).await?);
    let audit = || request.audit("changed settings", json!({ "changes": changes }));
    host.live_settings.change(changes, audit)?;
    peers::wait_for_settings(host).await?;
    Ok(Settings::live(host.live_settings.get()))
}
