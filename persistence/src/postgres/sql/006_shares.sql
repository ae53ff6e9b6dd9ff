-- Sharing matches out between worlds.

create index on zonecast.letters (lease) where lease is not null;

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
        select * from zonecast.entities where lease = any ((select ids from granted)::bigint[])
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
