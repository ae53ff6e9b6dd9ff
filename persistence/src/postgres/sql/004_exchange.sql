-- A world's commit and fetch.
--
-- With its seat locked, a world cannot be expelled, and so nobody else can change its leases or what is
-- in them, except to add to them. That is why it checks them without locks, and why worlds write no
-- row in common but `world`.
--
-- These statements run too often to be planned each time, so they leave the planner no choice: no
-- joins, and no scan but by an index. A bitmap scan would never mark dead index entries as such.

-- One item of a delivery. `delivery.rs` says what each kind has in which column.
create type zonecast.part as (kind text, id bigint, number bigint, body bytea, drift bytea, extra bytea);

create function zonecast.take_seat(me bigint) returns void language plpgsql as $$
begin
    perform from zonecast.seats where node = me for update;
    -- A statement of its own, to see an expulsion that the last one waited for.
    if not exists (select from zonecast.nodes where id = me) then
        raise using errcode = 'ZC001', detail = me;
    end if;
end $$;

create function zonecast.has(me bigint, lease bigint) returns boolean language plpgsql stable as $$
begin
    return exists (select from zonecast.leases where id = lease and owner = me and not is_fresh);
end $$;

-- Until every world has committed a letter's tick, its recipient may be one that is not yet saved.
create view zonecast.settled as
select min((select s.tick from zonecast.seats s where s.node = n.id)) as tick
from zonecast.nodes n where n.is_world;

-- What has become a world's. The caller has its seat.
create function zonecast.deliver(me bigint, wants_ids boolean, id_block bigint)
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
        select * from zonecast.entities where lease = any ((select ids from granted)::bigint[])
    ), sent as materialized (
        select * from zonecast.entities e
        where is_fresh and (select l.owner = me and not l.is_fresh from zonecast.leases l where l.id = e.lease)
    ), candidates as (
        select id from zonecast.letters where fresh_at is not null
        union all
        select id from zonecast.letters where recipient = any (array(select id from handed))
        union all
        -- Only the commons and the rooms have letters that do not follow a recipient.
        select id from zonecast.letters where (select ids && '{0,1}' from granted)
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
    select 'lease', unnest(ids), null, null, null, null from granted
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
    select 'account', id, null, account, null, null
    from zonecast.accounts where (select is_granted from commons)
    union all
    select 'character', id, (select (not is_offline)::int from zonecast.entities e where e.id = r.id),
        key, null, name
    from zonecast.records r where key is not null and (select is_granted from commons);

    if wants_ids or (not had_commons and zonecast.has(me, 0)) then
        -- No crash may let these be given out again.
        perform set_config('synchronous_commit', current_setting('zonecast.durable_commit'), true);
        return query update zonecast.world set id_limit = id_limit + id_block
        returning 'ids', null::bigint, id_limit, null::bytea, null::bytea, null::bytea;
    end if;
end $$;

-- An exchange with no commit. With nothing to fetch it writes nothing and locks nothing.
create function zonecast.poll(me bigint, id_block bigint) returns setof zonecast.part language plpgsql
set plan_cache_mode = force_generic_plan set enable_seqscan = off set enable_bitmapscan = off as $$
begin
    return query
    select 'head', (select max(id) from zonecast.letters), tick, null::bytea, null::bytea, null::bytea
    from zonecast.seats
    where node = me and exists (select from zonecast.nodes where id = me)
        and not exists (select from zonecast.leases where owner = me and is_fresh)
        and not exists (
            select from zonecast.entities e
            where is_fresh and (select owner from zonecast.leases l where l.id = e.lease) = me)
        and not exists (
            select from zonecast.post p
            where fresh_at is not null
                and (select owner from zonecast.leases l where l.id = coalesce(p.home, 0)) = me
                and (home is not null or fresh_at <= (select tick from zonecast.settled)));
    if not found then
        -- This waits for the disk and the standby. A commit shows before it has reached the standby if
        -- its connection is ended, and a gateway takes an arrival as proof that the departure is safe.
        perform zonecast.take_seat(me);
        return query select * from zonecast.deliver(me, false, id_block);
    end if;
end $$;

-- `needed` are the leases that the commit takes for granted, besides those of the entities it touches.
-- `departed` are the entities that it deletes or sends away.
create function zonecast.exchange(
    me bigint, id_block bigint, at_tick bigint, needed bigint[], departed bigint[],
    released bigint[], heirs bigint[], new_meta bytea, wants_ids boolean, c zonecast.changes
) returns setof zonecast.part language plpgsql
set plan_cache_mode = force_generic_plan set enable_seqscan = off set enable_bitmapscan = off as $$
declare
    known bigint[];
    homes bigint[];
    is_unfetched boolean;
begin
    perform zonecast.take_seat(me);
    select array_agg(id), array_agg(distinct lease), bool_or(is_fresh) into known, homes, is_unfetched
    from zonecast.entities where id = any (c.entity_ids || c.deleted_entities);
    if is_unfetched
        or exists (select from unnest(needed || homes) lease where not zonecast.has(me, lease))
        -- An entity that the store lacks needs both a record and a place.
        or exists (
            select id from unnest(c.entity_ids, c.entity_is_saved, c.entity_leases) u (id, is_saved, lease)
            where not is_saved or lease is null
            except select unnest(known))
    then
        raise using errcode = 'ZC002', detail = me;
    end if;

    update zonecast.seats set tick = at_tick, committed = greatest(committed, at_tick) where node = me;
    perform zonecast.write(me, at_tick, c);
    if cardinality(departed) > 0 then
        -- The world has dropped these, and may have fetched some after it had let their recipient go.
        update zonecast.letters set fresh_at = at_tick
        where recipient = any (departed) and lease is null and fresh_at is null;
    end if;
    for i in 1 .. cardinality(released) loop
        update zonecast.leases set
            owner = (select id from zonecast.nodes where id = heirs[i] and not is_draining),
            epoch = epoch + 1,
            is_fresh = true,
            changed = pg_current_xact_id()
        where id = released[i];
    end loop;
    if new_meta is not null then
        update zonecast.world set meta = new_meta;
    end if;
    return query select * from zonecast.deliver(me, wants_ids, id_block);
end $$;
