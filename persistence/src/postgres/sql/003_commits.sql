-- Writing. A commit arrives as a `zonecast.changes`, which `changes.rs` fills.
--
-- These statements are planned afresh each time. A plan kept from when a table was nearly empty would
-- take quadratic time over the first large commit.

-- Arrays that share a prefix are the columns of one list.
create type zonecast.changes as (
    -- The entities that are saved, drift or are placed. A null lease leaves one where it is.
    entity_ids bigint[], entity_is_saved boolean[], entity_drifts bytea[], entity_leases bigint[],
    entity_is_offline boolean[], entity_is_fresh boolean[], entity_parcels bytea[],
    record_ids bigint[], record_keys bytea[], record_names bytea[], record_bodies bytea[],
    letter_ids bigint[], letter_recipients bigint[], letter_leases bigint[],
    letter_is_posted boolean[], letter_bodies bytea[],
    account_ids bigint[], account_bodies bytea[],
    deleted_entities bigint[], deleted_letters bigint[], deleted_accounts bigint[]
);

create function zonecast.write(me bigint, at_tick bigint, c zonecast.changes)
returns void language plpgsql set plan_cache_mode = force_custom_plan as $$
declare
    written bigint;
begin
    if cardinality(c.entity_ids) > 0 then
        update zonecast.entities e set
            writer = me,
            drift = case when u.is_saved then u.drift else coalesce(u.drift, e.drift) end,
            lease = coalesce(u.lease, e.lease),
            is_offline = case when u.lease is null then e.is_offline else u.is_offline end,
            is_fresh = u.is_fresh,
            parcel = u.parcel
        from unnest(c.entity_ids, c.entity_is_saved, c.entity_drifts, c.entity_leases,
            c.entity_is_offline, c.entity_is_fresh, c.entity_parcels)
            u (id, is_saved, drift, lease, is_offline, is_fresh, parcel)
        where e.id = u.id;
        get diagnostics written = row_count;
    end if;
    if written < cardinality(c.entity_ids) then
        insert into zonecast.entities (id, lease, writer, is_offline, is_fresh, drift, parcel)
        select u.id, u.lease, me, u.is_offline, u.is_fresh, u.drift, u.parcel
        from unnest(c.entity_ids, c.entity_is_saved, c.entity_drifts, c.entity_leases,
            c.entity_is_offline, c.entity_is_fresh, c.entity_parcels)
            u (id, is_saved, drift, lease, is_offline, is_fresh, parcel)
        where u.is_saved and (select e.id from zonecast.entities e where e.id = u.id) is null;
    end if;
    if cardinality(c.record_ids) > 0 then
        insert into zonecast.records (id, key, name, record)
        select * from unnest(c.record_ids, c.record_keys, c.record_names, c.record_bodies)
        on conflict (id) do update
        set key = excluded.key, name = excluded.name, record = excluded.record;
    end if;
    if cardinality(c.letter_ids) > 0 then
        insert into zonecast.letters (id, recipient, lease, fresh_at, letter)
        select u.id, u.recipient, u.lease, case when u.is_posted then at_tick end, u.letter
        from unnest(c.letter_ids, c.letter_recipients, c.letter_leases, c.letter_is_posted,
            c.letter_bodies) u (id, recipient, lease, is_posted, letter)
        on conflict (id) do update set recipient = excluded.recipient, lease = excluded.lease,
            fresh_at = excluded.fresh_at, letter = excluded.letter;
    end if;
    if cardinality(c.account_ids) > 0 then
        insert into zonecast.accounts (id, account)
        select * from unnest(c.account_ids, c.account_bodies)
        on conflict (id) do update set account = excluded.account;
    end if;
    if cardinality(c.deleted_entities) > 0 then
        delete from zonecast.entities where id = any (c.deleted_entities);
        delete from zonecast.records where id = any (c.deleted_entities);
    end if;
    if cardinality(c.deleted_letters) > 0 then
        delete from zonecast.letters where id = any (c.deleted_letters);
    end if;
    if cardinality(c.deleted_accounts) > 0 then
        delete from zonecast.accounts where id = any (c.deleted_accounts);
    end if;
end $$;

-- Keeps worlds out until the transaction ends, and fails if there is one.
create function zonecast.close_gate() returns void language plpgsql set lock_timeout = '10s' as $$
begin
    perform pg_advisory_xact_lock(zonecast.gate());
    if exists (select from zonecast.nodes where is_world) then
        raise using errcode = 'ZC006';
    end if;
end $$;

-- The part of a commit that no cluster makes. Gateways may have joined, and an epoch is never reused.
create function zonecast.replace_meta(
    new_meta bytea, new_epoch bigint, new_tick bigint, new_id_limit bigint
) returns void language plpgsql as $$
begin
    update zonecast.world set meta = new_meta, epoch = greatest(epoch, new_epoch), tick = new_tick,
        id_limit = new_id_limit, fingerprint = null;
    delete from zonecast.seats where committed is not null;
end $$;

create function zonecast.commit_alone(
    new_meta bytea, new_epoch bigint, new_tick bigint, new_id_limit bigint, c zonecast.changes
) returns void language plpgsql as $$
begin
    perform zonecast.close_gate();
    perform zonecast.write(null, new_tick, c);
    perform zonecast.replace_meta(new_meta, new_epoch, new_tick, new_id_limit);
end $$;

-- Puts everything in the commons, and makes these the leases. The caller has the gate.
create function zonecast.share_out(with_fingerprint bigint, lease_ids bigint[])
returns void language plpgsql as $$
begin
    update zonecast.entities e
    set lease = 0, writer = null, is_offline = r.key is not null, is_fresh = false, parcel = null
    from zonecast.records r
    where r.id = e.id
        and (e.lease <> 0 or e.is_offline <> (r.key is not null) or e.is_fresh or e.parcel is not null);
    update zonecast.letters set fresh_at = null where fresh_at is not null;
    delete from zonecast.leases;
    insert into zonecast.leases (id) select distinct unnest(lease_ids);
    update zonecast.world set fingerprint = with_fingerprint, foundings = foundings + 1, era = 0
    where meta is not null;
    if not found then
        raise 'there is no world to share out: nothing has been committed';
    end if;
end $$;
