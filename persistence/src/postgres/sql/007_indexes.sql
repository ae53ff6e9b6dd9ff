-- Finding characters and accounts, so that no world reads those who are offline. `protocol/src/stored/index.rs`
-- says what the keys are, and `index.rs` gives them to the rows that an earlier release wrote.

drop index zonecast.entities_lease_idx;
create index on zonecast.entities (lease) where not is_offline or is_fresh;
create index on zonecast.entities (id) where not is_offline;

-- `id` is that of the record or the account.
create table zonecast.index_keys (key bytea primary key, id bigint not null);

-- All of a row's keys, one after another. Of the entities, only characters have any.
alter table zonecast.records add column index_keys bytea;
alter table zonecast.accounts add column index_keys bytea;
alter type zonecast.changes add attribute record_index_keys bytea[], add attribute account_index_keys bytea[];

create function zonecast.split_keys(keys bytea) returns setof bytea language sql immutable as $$
    select substr(keys, start, 17) from generate_series(1, length(keys), 17) start
$$;

create function zonecast.update_index() returns trigger language plpgsql as $$
begin
    if old.index_keys is not null then
        delete from zonecast.index_keys where key = any (array(
            select zonecast.split_keys(old.index_keys) except select zonecast.split_keys(new.index_keys)));
    end if;
    insert into zonecast.index_keys
    select zonecast.split_keys(new.index_keys), new.id except select zonecast.split_keys(old.index_keys), new.id;
    return null;
end $$;

create trigger index_added after insert on zonecast.records
for each row when (new.index_keys is not null) execute function zonecast.update_index();
create trigger index_changed after update on zonecast.records
for each row when (new.index_keys is distinct from old.index_keys) execute function zonecast.update_index();
create trigger index_removed after delete on zonecast.records
for each row when (old.index_keys is not null) execute function zonecast.update_index();
create trigger index_changed after insert or update or delete on zonecast.accounts
for each row execute function zonecast.update_index();

-- The answers to some queries, in order.
create function zonecast.find(firsts bytea[], lasts bytea[], skips bigint[], limits bigint[], are_accounts boolean[])
returns table (query bigint, found bigint, body bytea) language plpgsql stable
set plan_cache_mode = force_generic_plan set enable_seqscan = off set enable_bitmapscan = off as $$
begin
    return query select q.number - 1, k.id, case
        when q.is_account then (select account from zonecast.accounts a where a.id = k.id)
        else (select record from zonecast.records r where r.id = k.id) end
    from unnest(firsts, lasts, skips, limits, are_accounts) with ordinality q (low, high, skipped, most, is_account, number),
        lateral (
            select * from zonecast.index_keys where key between q.low and q.high
            order by key offset q.skipped limit q.most) k
    order by q.number, k.key;
end $$;

create or replace function zonecast.write(me bigint, at_tick bigint, c zonecast.changes)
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
        insert into zonecast.records (id, key, name, record, index_keys)
        select * from unnest(c.record_ids, c.record_keys, c.record_names, c.record_bodies, c.record_index_keys)
        on conflict (id) do update
        set key = excluded.key, name = excluded.name, record = excluded.record,
            index_keys = excluded.index_keys;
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
        insert into zonecast.accounts (id, account, index_keys)
        select * from unnest(c.account_ids, c.account_bodies, c.account_index_keys)
        on conflict (id) do update set account = excluded.account, index_keys = excluded.index_keys;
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
