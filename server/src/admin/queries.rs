//! The handlers of the admin API's `GET` routes, which change nothing.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use tokio::time::timeout;
use zonecast_persistence::envelopes_in;
use zonecast_persistence::json::unpack;
use zonecast_protocol::account::{AccountId, Identity, Profile, Sanction, SavedAccount};
use zonecast_protocol::link::Connected;
use zonecast_protocol::saved::{Envelope, EnvelopeId, MailStage, Meta, Record};
use zonecast_protocol::{EntityId, Space};
use zonecast_text::name::fold;
use zonecast_world::{AccountEntry, AccountTarget, World};

use super::peers;
use super::request::{AdminRequest, UNAVAILABLE, not_found, number, read_world};
use crate::host::Host;
use crate::settings::Settings;

/// The most rows of a list, and the most bodies on a map.
const MAX_ROWS: usize = 200;
const MAX_MAP_ENTITIES: usize = 20_000;
const GLOBAL_SHARD_TIMEOUT: Duration = Duration::from_millis(500);

pub(super) async fn settings(_: &AdminRequest, host: &Host) -> Result<Value> {
    Ok(Settings::live(host.live_settings.get()))
}

pub(super) async fn overview(request: &AdminRequest, host: &Host) -> Result<Value> {
    let read =
        |it: &World| (it.meta().clone(), it.population(), it.spaces(), it.undelivered().len());
    let (Meta { epoch, tick, .. }, entities, spaces, undelivered) = read_world(host, read).await?;
    let rules = read_world(host, |world| world.script().map(|it| it.script.to_string())).await?;
    let describe = |(Space { map, instance }, entities)| {
        let name = &host.info.maps[usize::from(map)].name;
        json!({ "name": name, "instance": instance_id(instance), "entities": entities })
    };
    let mut overview = json!({
        "game": host.info.game,
        "rules": rules,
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
    let forwarded = async {
        ensure!(!peers::has_global_shard(host).await?);
        peers::forward_to_global_shard(request, host).await
    };
    if let Ok(Ok(global_shard)) = timeout(GLOBAL_SHARD_TIMEOUT, forwarded).await {
        let keys = ["players", "gateways", "undelivered", "snapshot_failure"];
        copy_keys(&global_shard, &mut overview, &keys);
        let own = overview["history"].as_array_mut().into_iter().flatten().rev();
        let theirs = global_shard["history"].as_array().into_iter().flatten().rev();
        theirs
            .zip(own)
            .for_each(|(theirs, own)| copy_keys(theirs, own, &["players", "sent_bytes"]));
    }
    Ok(overview)
}

fn copy_keys(from: &Value, to: &mut Value, keys: &[&str]) {
    keys.iter().for_each(|key| to[key] = from[key].clone());
}

pub(super) async fn cluster(_: &AdminRequest, host: &Host) -> Result<Value> {
    let cluster =
        host.cluster.as_ref().ok_or_else(|| not_found("cluster: this world runs alone"))?;
    let mut status =
        crate::cluster::status::json(&cluster.store.cluster_state().await.context(UNAVAILABLE)?);
    status["node"] = host.world.current_run().ok().map(|run| run.epoch).into();
    status["maps"] = host.info.maps.iter().map(|map| &*map.name).collect();
    Ok(status)
}

/// As text, since a party's number is too large for JavaScript's.
fn instance_id(instance: u64) -> String {
    instance.to_string()
}

pub(super) async fn map(request: &AdminRequest, host: &Host) -> Result<Value> {
    let (maps, name) = (&host.info.maps, request.query("name"));
    let found =
        maps.iter().zip(0..).find(|(map, _)| name.as_ref().is_none_or(|it| *it == map.name));
    let (layout, map) =
        found.ok_or_else(|| not_found(format!("map {:?}", name.unwrap_or_default())))?;
    let instance = request.query("instance").as_deref().map_or(Ok(0), number)?;
    let read = move |it: &World| (it.bodies(Space { map, instance }), it.player_kind());
    let (bodies, player_kind) = read_world(host, read).await?;
    let (mut bodies, mut zones) = (Vec::from_iter(bodies), BTreeMap::<_, usize>::new());
    bodies.iter().for_each(|body| *zones.entry((body.zone.x, body.zone.y)).or_default() += 1);
    bodies.sort_unstable_by_key(|body| (body.kind != player_kind, body.id));
    let bodies =
        bodies.iter().take(MAX_MAP_ENTITIES).map(|it| json!([it.id, it.kind, it.at.x, it.at.y]));
    let zones = zones.iter().map(|((x, y), count)| json!({ "x": x, "y": y, "entities": count }));
    Ok(json!({
        "min": layout.min,
        "max": layout.max,
        "zone_size": layout.zone_size,
        "walls": layout.walls,
        "kinds": host.info.kinds.iter().map(|kind| &*kind.name).collect::<Value>(),
        "player_kind": player_kind,
        "zones": zones.collect::<Value>(),
        "entities": bodies.collect::<Value>(),
    }))
}

fn describe_player(id: EntityId, name: &str, connected: Option<&Connected>) -> Value {
    json!({
        "id": id,
        "name": name,
        "online": connected.is_some(),
        "round_trip_ms": connected.map(|it| it.round_trip.as_millis()),
        "address": connected.and_then(|it| it.address),
    })
}

pub(super) async fn players(request: &AdminRequest, host: &Host) -> Result<Value> {
    let find = request.query("find").unwrap_or_default();
    let online: BTreeMap<_, _> = host.stats.players().into_iter().map(|it| (it.id, it)).collect();
    let (ids, text): (Vec<_>, _) = (online.keys().copied().collect(), fold(&find));
    let read = move |world: &World| {
        let named = |ids: Vec<_>| {
            Vec::from_iter(ids.into_iter().filter_map(|id| Some((world.name_of(id)?, id))))
        };
        (named(ids), named(world.characters_named(&find, MAX_ROWS)))
    };
    let (mut found, exact) = read_world(host, read).await?;
    found.retain(|(name, _)| fold(name).contains(&text));
    found.extend(exact);
    found.sort_by_cached_key(|(name, id)| (name.to_lowercase(), *id));
    found.dedup();
    let rows =
        found.iter().take(MAX_ROWS).map(|(name, id)| describe_player(*id, name, online.get(id)));
    Ok(json!({ "total": found.len(), "players": rows.collect::<Value>() }))
}

/// An entity, and whether it is in the world.
pub(super) async fn load_entity(id: EntityId, host: &Host) -> Result<(Record, bool)> {
    if let Some(live) = host.world.inspect(id).await.context(UNAVAILABLE)? {
        return Ok((live, true));
    }
    let saved = host.store.load(id).await.context(UNAVAILABLE)?;
    let saved = saved.ok_or_else(|| not_found(format!("entity {id}")))?;
    // While its world does not answer, what is saved is all that there is of it.
    let live = peers::inspect(&saved, host).await.unwrap_or_default();
    Ok(live.map_or((saved, false), |live| (live, true)))
}

fn describe_account((id, account): &AccountEntry, world: &World) -> Value {
    let Profile { name, characters, .. } = world.profile(account);
    let login = match account.identity {
        Identity::Guest => "guest",
        Identity::Password { .. } => "password",
        Identity::Jwt { .. } => "jwt",
    };
    let [ban, mute] = active_sanctions(account, world.unix_time());
    json!({
        "id": id, "login": login, "name": name, "characters": characters, "ban": ban, "mute": mute,
        "deleted_names": account.deleted_names,
    })
}

fn active_sanctions(account: &SavedAccount, now: u64) -> [Option<&Sanction>; 2] {
    [&account.ban, &account.mute].map(|it| it.as_ref().filter(|it| it.holds(now)))
}

pub(super) async fn entity(request: &AdminRequest, host: &Host) -> Result<Value> {
    let id = EntityId(request.id()?);
    let (record, live) = load_entity(id, host).await?;
    let mut character = Value::Null;
    if let Some(saved) = &record.character {
        let online = host.stats.players();
        character = describe_player(id, &saved.name, online.iter().find(|it| it.id == id && live));
        character["account"] = account(AccountTarget::Character(saved.token), host).await?.into();
        let key = saved.token;
        character["last_address"] = json!(read_world(host, move |it| it.last_address(&key)).await?);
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
    read_world(host, move |world| Some(describe_account(&world.account(target)?, world))).await
}

pub(super) async fn account_by_id(request: &AdminRequest, host: &Host) -> Result<Value> {
    let id = request.id()?;
    let found = account(AccountTarget::Account(AccountId(id)), host).await?;
    found.ok_or_else(|| not_found(format!("account {id}")))
}

pub(super) async fn accounts_by_name(request: &AdminRequest, host: &Host) -> Result<Value> {
    let name = request.query("name").context("the query needs `name`")?;
    accounts(host, move |world| world.accounts_named(&name)).await
}

/// The newest accounts of those that are muted or banned.
pub(super) async fn sanctions(_: &AdminRequest, host: &Host) -> Result<Value> {
    let find = |world: &World| {
        let now = world.unix_time();
        let active = world.sanctioned().filter(|(_, it)| active_sanctions(it, now) != [None, None]);
        let newest = Vec::from_iter(active).into_iter().rev().take(MAX_ROWS);
        newest.map(|(id, account)| (Some(id), account.clone())).collect()
    };
    accounts(host, find).await
}

async fn accounts(
    host: &Host,
    find: impl FnOnce(&World) -> Vec<AccountEntry> + Send + 'static,
) -> Result<Value> {
    let read =
        |world: &World| Value::from_iter(find(world).iter().map(|it| describe_account(it, world)));
    Ok(json!({ "accounts": read_world(host, read).await? }))
}

/// The first undelivered messages that the store has, from the one with this id on.
pub(super) async fn load_undelivered(
    host: &Host,
    from: EnvelopeId,
    most: usize,
) -> Result<Vec<(EnvelopeId, Envelope)>> {
    let wanted = envelopes_in(host.store.cut()).filter(move |stored| match stored {
        Ok((id, envelope)) => envelope.stage == MailStage::Undelivered && *id >= from,
        Err(_) => true,
    });
    let read = move || wanted.take(most).collect::<Result<_, _>>();
    tokio::task::spawn_blocking(read).await?.context(UNAVAILABLE)
}

pub(super) async fn mail(_: &AdminRequest, host: &Host) -> Result<Value> {
    let total = read_world(host, |world| world.undelivered().len()).await?;
    let envelopes = load_undelivered(host, EnvelopeId(0), total.min(MAX_ROWS)).await?;
    // It was last on its way back, so its ends are the other way round.
    let describe = |(id, Envelope { from, to, topic, mail, .. })| {
        let mail = unpack(&mail)?;
        Ok(json!({ "id": id, "sender": to, "recipient": from, "topic": topic, "mail": mail }))
    };
    let messages = envelopes.into_iter().map(describe).collect::<Result<Value>>()?;
    Ok(json!({ "total": total, "letters": messages }))
}
