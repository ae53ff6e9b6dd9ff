//! The routes that tell an operator how the world stands.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::{Context, Result};
use serde_json::{Value, json};
use tokio::time::timeout;
use zonecast_persistence::json::unpack;
use zonecast_protocol::account::{Account, AccountId, Identity, Profile, Sanction};
use zonecast_protocol::link::Connected;
use zonecast_protocol::saved::{Entry, Envelope, EnvelopeId, MailStage, Meta, Record};
use zonecast_protocol::{EntityId, Space};
use zonecast_text::name::fold;
use zonecast_world::{AccountEntry, AccountTarget, World};

use super::call::{Call, NotFound, Unavailable, number};
use super::referral;
use crate::host::Host;
use crate::settings::Settings;

/// The most rows of a list, and the most bodies on a map.
const MOST_ROWS: usize = 200;
const MOST_DOTS: usize = 20_000;
const GLOBAL_SHARD_PATIENCE: Duration = Duration::from_millis(500);

pub(super) async fn answer(path: &[&str], call: &Call, host: &Host) -> Result<Value> {
    match path {
        ["overview"] => overview(call, host).await,
        ["cluster"] => cluster(host).await,
        ["map"] => map(call, host).await,
        ["players"] => players(call.parameter("find").unwrap_or_default(), host).await,
        ["entities", id] => entity(EntityId(number(id)?), host).await,
        ["accounts"] => {
            let name = call.parameter("name").context("the query needs `name`")?;
            accounts(host, move |realm| realm.accounts_named(&name)).await
        }
        ["accounts", id] => {
            let found = account(AccountTarget::Account(AccountId(number(id)?)), host).await?;
            found.ok_or_else(|| NotFound::error(format!("account {id}")))
        }
        ["sanctions"] => accounts(host, sanctioned).await,
        ["mail"] => mail(host).await,
        ["settings"] => Ok(Settings::live(*host.netcode.borrow())),
        _ => Err(NotFound::route()),
    }
}

pub(super) async fn look<T: Send + 'static>(
    host: &Host,
    read: impl FnOnce(&World) -> T + Send + 'static,
) -> Result<T> {
    host.world.read(read).await.context(Unavailable)
}

async fn overview(call: &Call, host: &Host) -> Result<Value> {
    let read =
        |it: &World| (it.meta().clone(), it.population(), it.spaces(), it.undelivered().len());
    let (Meta { epoch, tick, .. }, entities, spaces, undelivered) = look(host, read).await?;
    let describe = |(Space { map, instance }, entities)| {
        let name = &host.info.maps[usize::from(map)].name;
        json!({ "name": name, "instance": instance_id(instance), "entities": entities })
    };
    let mut overview = json!({
        "game": host.info.game,
        "epoch": epoch,
        "clustered": host.cluster.is_some(),
        "tick": tick,
        "tick_ms": host.info.rate,
        "players": host.stats.players().len(),
        "gateways": host.stats.gateways(),
        "entities": entities,
        "undelivered": undelivered,
        "snapshot_failure": host.backups.failure(),
        "maps": spaces.into_iter().map(describe).collect::<Value>(),
        "history": host.stats.history(),
    });
    // Gateways report only to the global shard. A world's own figures are worth having without theirs.
    let global_shard = timeout(GLOBAL_SHARD_PATIENCE, referral::to_global_shard(call, host)).await;
    if let Ok(Ok(Some(global_shard))) = global_shard {
        copy(
            &global_shard,
            &mut overview,
            &["players", "gateways", "undelivered", "snapshot_failure"],
        );
        let own = overview["history"].as_array_mut().into_iter().flatten().rev();
        let theirs = global_shard["history"].as_array().into_iter().flatten().rev();
        theirs.zip(own).for_each(|(theirs, own)| copy(theirs, own, &["players", "sent_bytes"]));
    }
    Ok(overview)
}

fn copy(from: &Value, to: &mut Value, keys: &[&str]) {
    keys.iter().for_each(|key| to[key] = from[key].clone());
}

async fn cluster(host: &Host) -> Result<Value> {
    let cluster =
        host.cluster.as_ref().ok_or_else(|| NotFound::error("cluster: this world runs alone"))?;
    let mut status =
        crate::cluster::status::json(&cluster.store.cluster_state().await.context(Unavailable)?);
    status["node"] = host.world.current_run().ok().map(|stay| stay.epoch).into();
    status["maps"] = host.info.maps.iter().map(|map| &*map.name).collect();
    Ok(status)
}

/// As text, since a party's number is too large for JavaScript's.
fn instance_id(instance: u64) -> String {
    instance.to_string()
}

async fn map(call: &Call, host: &Host) -> Result<Value> {
    let (maps, name) = (&host.info.maps, call.parameter("name"));
    let found =
        maps.iter().zip(0..).find(|(map, _)| name.as_ref().is_none_or(|it| *it == map.name));
    let (layout, map) =
        found.ok_or_else(|| NotFound::error(format!("map {:?}", name.unwrap_or_default())))?;
    let instance = call.parameter("instance").as_deref().map_or(Ok(0), number)?;
    let read = move |it: &World| (it.bodies(Space { map, instance }), it.player_kind());
    let (dots, player_kind) = look(host, read).await?;
    let (mut dots, mut zones) = (Vec::from_iter(dots), BTreeMap::<_, usize>::new());
    dots.iter().for_each(|dot| *zones.entry((dot.zone.x, dot.zone.y)).or_default() += 1);
    dots.sort_unstable_by_key(|dot| (dot.kind != player_kind, dot.id));
    let dots = dots.iter().take(MOST_DOTS).map(|it| json!([it.id, it.kind, it.at.x, it.at.y]));
    let zones = zones.iter().map(|((x, y), count)| json!({ "x": x, "y": y, "entities": count }));
    Ok(json!({
        "min": layout.min,
        "max": layout.max,
        "zone_size": layout.zone_size,
        "walls": layout.walls,
        "kinds": host.info.kinds.iter().map(|kind| &*kind.name).collect::<Value>(),
        "player_kind": player_kind,
        "zones": zones.collect::<Value>(),
        "entities": dots.collect::<Value>(),
    }))
}

fn player(id: EntityId, name: &str, connected: Option<&Connected>) -> Value {
    json!({
        "id": id,
        "name": name,
        "online": connected.is_some(),
        "round_trip_ms": connected.map(|it| it.round_trip.as_millis()),
        "address": connected.and_then(|it| it.address),
    })
}

async fn players(find: String, host: &Host) -> Result<Value> {
    let online: BTreeMap<_, _> = host.stats.players().into_iter().map(|it| (it.id, it)).collect();
    let (ids, text): (Vec<_>, _) = (online.keys().copied().collect(), fold(&find));
    let read = move |realm: &World| {
        let named = |ids: Vec<_>| {
            Vec::from_iter(ids.into_iter().filter_map(|id| Some((realm.name_of(id)?, id))))
        };
        (named(ids), named(realm.characters_named(&find, MOST_ROWS)))
    };
    let (mut found, namesakes) = look(host, read).await?;
    found.retain(|(name, _)| fold(name).contains(&text));
    found.extend(namesakes);
    found.sort_by_cached_key(|(name, id)| (name.to_lowercase(), *id));
    found.dedup();
    let rows = found.iter().take(MOST_ROWS).map(|(name, id)| player(*id, name, online.get(id)));
    Ok(json!({ "total": found.len(), "players": rows.collect::<Value>() }))
}

/// An entity, and whether it is in the world.
pub(super) async fn record(id: EntityId, host: &Host) -> Result<(Record, bool)> {
    if let Some(live) = host.world.inspect(id).await.context(Unavailable)? {
        return Ok((live, true));
    }
    let saved = host.store.load(id).await.context(Unavailable)?;
    let saved = saved.ok_or_else(|| NotFound::error(format!("entity {id}")))?;
    // While its world does not answer, what is saved is all that there is of it.
    let live = referral::inspect(&saved, host).await.unwrap_or_default();
    Ok(live.map_or((saved, false), |live| (live, true)))
}

fn describe((id, account): &AccountEntry, realm: &World) -> Value {
    let Profile { name, characters, .. } = realm.profile(account);
    let login = match account.identity {
        Identity::Guest => "guest",
        Identity::Password { .. } => "password",
        Identity::Jwt { .. } => "jwt",
    };
    let [ban, mute] = in_force(account, realm.unix_time());
    json!({
        "id": id, "login": login, "name": name, "characters": characters, "ban": ban, "mute": mute,
        "deleted_names": account.deleted_names,
    })
}

fn in_force(account: &Account, now: u64) -> [Option<&Sanction>; 2] {
    [&account.ban, &account.mute].map(|it| it.as_ref().filter(|it| it.holds(now)))
}

async fn entity(id: EntityId, host: &Host) -> Result<Value> {
    let (record, live) = record(id, host).await?;
    let mut character = Value::Null;
    if let Some(saved) = &record.character {
        let online = host.stats.players();
        character = player(id, &saved.name, online.iter().find(|it| it.id == id && live));
        character["account"] = account(AccountTarget::Character(saved.token), host).await?.into();
        let key = saved.token;
        character["last_address"] = json!(look(host, move |it| it.last_address(&key)).await?);
    }
    let timers =
        record.timers.iter().map(|it| Ok(json!({ "due": it.due, "mail": unpack(&it.mail)? })));
    Ok(json!({
        "id": id,
        "kind": record.kind,
        "map": record.map,
        "instance": instance_id(record.instance),
        "position": record.position,
        "live": live,
        "state": unpack(&record.state)?,
        "timers": timers.collect::<Result<Value>>()?,
        "character": character,
    }))
}

async fn account(target: AccountTarget, host: &Host) -> Result<Option<Value>> {
    look(host, move |realm| Some(describe(&realm.account(target)?, realm))).await
}

/// The newest accounts of those that are muted or banned.
fn sanctioned(realm: &World) -> Vec<AccountEntry> {
    let held = realm.sanctioned().filter(|(_, it)| in_force(it, realm.unix_time()) != [None, None]);
    let newest = Vec::from_iter(held).into_iter().rev().take(MOST_ROWS);
    newest.map(|(id, account)| (Some(id), account.clone())).collect()
}

async fn accounts(
    host: &Host,
    find: impl FnOnce(&World) -> Vec<AccountEntry> + Send + 'static,
) -> Result<Value> {
    let read = |realm: &World| Value::from_iter(find(realm).iter().map(|it| describe(it, realm)));
    Ok(json!({ "accounts": look(host, read).await? }))
}

/// The first undelivered messages that the store has, from the one with this id on.
pub(super) async fn undelivered(
    host: &Host,
    from: EnvelopeId,
    most: usize,
) -> Result<Vec<(EnvelopeId, Envelope)>> {
    let cut = host.store.cut();
    let read = tokio::task::spawn_blocking(move || {
        let mut envelopes = Vec::new();
        for entry in cut {
            match entry? {
                _ if envelopes.len() == most => break,
                Entry::Envelope(id, it) if it.leg == MailStage::Undelivered && id >= from => {
                    envelopes.push((id, it))
                }
                Entry::Meta(_) | Entry::Envelope(..) => {}
                Entry::Entity(_) | Entry::Account(..) => break,
            }
        }
        anyhow::Ok(envelopes)
    });
    read.await?.context(Unavailable)
}

async fn mail(host: &Host) -> Result<Value> {
    let total = look(host, |realm| realm.undelivered().len()).await?;
    let envelopes = undelivered(host, EnvelopeId(0), total.min(MOST_ROWS)).await?;
    // It was last on its way back, so its ends are the other way round.
    let describe = |(id, Envelope { from, to, topic, mail, .. })| {
        Ok(
            json!({ "id": id, "sender": to, "recipient": from, "topic": topic, "mail": unpack(&mail)? }),
        )
    };
    Ok(
        json!({ "total": total, "letters": envelopes.into_iter().map(describe).collect::<Result<Value>>()? }),
    )
}
