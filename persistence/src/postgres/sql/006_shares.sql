-- Sharing matches and the copies of private maps out between worlds.

create index on zonecast.letters (lease) where lease is not null;

-- The copies of private maps that each shard has, which only its owner writes. While there are rows here,
-- they replace the list in the meta.
create table zonecast.instances (lease bigint primary key, list bytea not null) with (fillfactor = 40);

-- A meta that no cluster commits has the whole list.
create or replace function zonecast.replace_meta(
    new_meta bytea, new_epoch bigint, new_tick bigint, new_id_limit bigint
) returns void language plpgsql as $$
begin
    update zonecast.world set
        meta = new_meta, epoch = greatest(epoch, new_epoch), tick = new_tick, id_limit = new_id_limit,
        fingerprint = null;
    delete from zonecast.seats where committed is not null;
    delete from zonecast.instances;
end $$;

create function zonecast.write_instances(shards bigint[], lists bytea[]) returns void language sql as $$
    insert into zonecast.instances select * from unnest(shards, lists)
    on conflict (lease) do update set list = excluded.list
$$;

-- An exchange that also writes instances. `needed` has their shards.
create function zonecast.exchange(
    me bigint, id_block bigint, at_tick bigint, needed bigint[], departed bigint[], released bigint[],
    heirs bigint[], new_meta bytea, wants_ids boolean, shards bigint[], lists bytea[], c zonecast.changes
) returns setof zonecast.part language plpgsql as $$
begin
    if cardinality(shards) > 0 then
        perform zonecast.take_seat(me);
        perform zonecast.write_instances(shards, lists);
    end if;
    return query select * from zonecast.exchange(
        me, id_block, at_tick, needed, departed, released, heirs, new_meta, wants_ids, c);
end $$;

-- What has become a world's. The caller has its seat.
create or replace function zonecast.deliver(me bigint, wants_ids boolean, id_block bigint)
returns setof zonecast.part language plpgsql as $$
declare
    had_commons boolean := zonecast.has(me, 0);
begin
    -- One statement, so that all of it is as of one moment.
    return query
    with granted as materialized (
        select array(select id from zonecast.leases where owner = me and is_fresh) as ids
    ), commons as materialized (
        select 0 = any (ids) as is_granted from granted
    ), handed as materialized (
        select * from zonecast.entities
        where lease = any ((select ids from granted)::bigint[]) and (not is_offline or is_fresh)
    ), sent as materialized (
        select * from zonecast.entities e
        where is_fresh and (select l.owner = me and not l.is_fresh from zonecast.leases l where l.id = e.lease)
    ), candidates as (
        select id from zonecast.letters where fresh_at is not null
        union all
        select id from zonecast.letters where recipient = any (array(select id from handed))
        union all
        select id from zonecast.letters where lease = any ((select ids from granted)::bigint[])
        union all
        select id from zonecast.letters where (select is_granted from commons)
    ), mail as materialized (
        select * from zonecast.post p
        where id = any (array(select id from candidates))
            and (select l.owner = me and (l.is_fresh or p.fresh_at is not null)
                from zonecast.leases l where l.id = coalesce(p.home, 0))
            and (home is not null or fresh_at is null or fresh_at <= (select tick from zonecast.settled))
    ), fetched_leases as (
        update zonecast.leases set is_fresh = false where id = any ((select ids from granted)::bigint[])
    ), fetched_entities as (
        update zonecast.entities set is_fresh = false
        where id = any (array(select id from sent union all select id from handed where is_fresh))
    ), fetched_letters as (
        update zonecast.letters set fresh_at = null
        where id = any (array(select id from mail where fresh_at is not null))
    )
    select 'head', (select max(id) from zonecast.letters), tick, null::bytea, null::bytea, null::bytea
    from zonecast.seats where node = me
    union all
    select 'lease', id, epoch, null, null, null
    from zonecast.leases where id = any ((select ids from granted)::bigint[])
    union all
    select 'instances', lease, null, list, null, null
    from zonecast.instances where lease = any ((select ids from granted)::bigint[])
    union all
    select 'arrival', id, lease, (select record from zonecast.records r where r.id = e.id), drift, parcel
    from (select * from handed union all select * from sent) e where not is_offline
    union all
    select 'retired', id, null, null, null, null from sent where is_offline
    union all
    select case when home is null then 'orphan' else 'letter' end, id, null, letter, null, null from mail
    union all
    select 'meta', epoch, tick, meta, null, int8send(id_limit)
    from zonecast.latest where (select is_granted from commons)
    union all
    select * from (
        select 'character', id, null::bigint, (select key from zonecast.records r where r.id = e.id) as key,
            null::bytea, (select name from zonecast.records r where r.id = e.id)
        from zonecast.entities e where not is_offline and (select is_granted from commons)
    ) online where key is not null;

    if wants_ids or (not had_commons and zonecast.has(me, 0)) then
        -- No crash may let these be given out again.
        perform set_config('synchronous_commit', current_setting('zonecast.durable_commit'), true);
        return query update zonecast.world set id_limit = id_limit + id_block
        returning 'ids', null::bigint, id_limit, null::bytea, null::bytea, null::bytea;
    end if;
end $$;
