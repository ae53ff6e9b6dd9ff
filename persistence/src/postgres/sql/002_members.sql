-- Joining, beating and being expelled. `failure.rs` gives the meaning of each error code.
--
-- A beat waits for no lock but that of its own row in `nodes`, which it takes first. A join waits only
-- for `world`, which it takes first. So neither can be part of a deadlock.

-- The advisory lock that a founder or a plain commit has alone, and that joining worlds share.
create function zonecast.gate() returns bigint language sql immutable
return x'7a6f6e6563617302'::bigint;

-- Removes `leaver`, or if that is null, the nodes that have lapsed. Returns whether they are gone. One that
-- is within a transaction may never end it, so it has its connections closed, and a later call removes it.
create function zonecast.expel(leaver bigint) returns boolean language plpgsql as $$
declare
    victim bigint;
    is_done boolean := true;
begin
    -- If the clock has been set back, a dead node would otherwise keep its leases for that much longer.
    update zonecast.nodes set beat_at = clock_timestamp()
    where id = any (array(
        select id from zonecast.nodes where beat_at > clock_timestamp() for update skip locked));
    for victim in
        select id from zonecast.nodes where coalesce(id = leaver, beat_at + lease < clock_timestamp())
    loop
        perform from zonecast.nodes where id = victim for update skip locked;
        if found then
            -- It may have beaten since the list was made.
            perform from zonecast.nodes
            where id = victim and (id = leaver or beat_at + lease < clock_timestamp());
            continue when not found;
            perform from zonecast.seats where node = victim for update skip locked;
        end if;
        if found then
            delete from zonecast.nodes where id = victim;
            continue;
        end if;
        is_done := false;
        begin
            perform pg_terminate_backend(pid) from pg_stat_activity
            where datname = current_database() and application_name = 'zonecast node ' || victim
                and xact_start is not null and pid <> pg_backend_pid();
        exception when insufficient_privilege then
            raise warning 'cannot close the connections of node %, which has another role', victim;
        end;
    end loop;
    return is_done;
end $$;

-- A crash that loses an expulsion also closes every seat, so there is no need to wait for the disk.
create function zonecast.sweep(leaver bigint) returns boolean language plpgsql as $$
begin
    set local synchronous_commit = off;
    return zonecast.expel(leaver);
end $$;

-- It gives up on a lock soon, since the holder may have stalled, and then needs sweeping away.
create function zonecast.admit(
    as_world boolean, at_address text, lease_us bigint, period_ns bigint, reached bigint,
    with_fingerprint bigint, slots bigint, id_block bigint,
    out meta bytea, out epoch bigint, out tick bigint, out id_limit bigint,
    out slot bigint, out era bigint, out clock_ns bigint, out last_letter bigint
) language plpgsql set lock_timeout = '200ms' as $$
declare
    is_open boolean := not as_world or pg_try_advisory_xact_lock_shared(zonecast.gate());
    recorded bigint;
    highest bigint;
begin
    select w.fingerprint into recorded from zonecast.world w for update;
    select c.now_ns into clock_ns from zonecast.clocks c order by c.id limit 1;
    if as_world and recorded is distinct from with_fingerprint then
        raise using errcode = case when clock_ns is null then 'ZC003' else 'ZC004' end;
    elsif not is_open then
        raise lock_not_available using message = 'another process is preparing the world';
    elsif as_world then
        select min(free) into slot from generate_series(0, slots - 1) free
        where free not in (select n.slot from zonecast.nodes n where n.is_world);
        if slot is null then
            raise using errcode = 'ZC005';
        end if;
    end if;

    -- One statement, so that no seat is deleted whose last commit the tick leaves out.
    with vacated as (
        delete from zonecast.seats where node in (
            select s.node from zonecast.seats s
            where s.node not in (select id from zonecast.nodes) for update skip locked)
    )
    select l.tick into highest from zonecast.latest l;
    update zonecast.world w set
        epoch = w.epoch + 1,
        tick = highest,
        id_limit = w.id_limit + case when as_world then id_block else 0 end,
        era = case when as_world and clock_ns is null then w.epoch + 1 else w.era end
    returning w.meta, w.epoch, w.id_limit, w.era into meta, epoch, id_limit, era;

    clock_ns := coalesce(clock_ns, greatest(highest, reached) * period_ns);
    tick := coalesce(clock_ns / nullif(period_ns, 0), 0);
    last_letter := (select max(id) from zonecast.letters);
    insert into zonecast.nodes (id, is_world, address, slot, lease, beat_at, clock_ns)
    values (epoch, as_world, at_address, slot, lease_us * interval '1 us', clock_timestamp(), clock_ns);
    insert into zonecast.seats (node, tick) values (epoch, tick);
    perform set_config('application_name', 'zonecast node ' || epoch, false);
end $$;

-- A claim that a crash loses has had no commit made under it, for that would have flushed it too.
create function zonecast.beat(
    me bigint, its_clock_ns bigint, drains boolean, its_load bytea, claims bigint[]
) returns void language plpgsql as $$
declare
    newest bigint;
    members bigint[];
begin
    set local synchronous_commit = off;
    update zonecast.nodes
    set beat_at = clock_timestamp(), clock_ns = its_clock_ns, is_draining = drains, load = its_load
    where id = me;
    if not found then
        raise using errcode = 'ZC001', detail = me;
    end if;
    perform zonecast.expel(null);
    if cardinality(claims) = 0 then
        return;
    end if;
    -- A row is tested again once it is locked, when its owner may be too new to be in `members`.
    select epoch, array(select id from zonecast.nodes) into newest, members from zonecast.world;
    update zonecast.leases set
        owner = me,
        epoch = epoch + case when owner is null then 1 else 2 end,
        is_fresh = true,
        changed = pg_current_xact_id()
    where id = any (array(
        select id from zonecast.leases
        where id = any (claims) and (owner is null or (owner <= newest and owner <> all (members)))
        for update skip locked));
end $$;

-- The nodes, and the leases that have changed since the snapshot `seen`, all as of one moment.
create function zonecast.roll(seen pg_snapshot, with_lapsed boolean) returns table (
    moment text, founding bigint, clock bigint,
    ids bigint[], are_worlds boolean[], addresses text[], are_draining boolean[], ticks bigint[],
    loads bytea[], lease_ids bigint[], owners bigint[], epochs bigint[]
) language plpgsql stable set enable_seqscan = off set plan_cache_mode = force_generic_plan as $$
begin
    return query select
        pg_current_snapshot()::text,
        (select foundings from zonecast.world),
        (select now_ns from zonecast.clocks where with_lapsed or not has_lapsed order by id limit 1),
        members.*, news.*
    from (
        select array_agg(n.id), array_agg(n.is_world), array_agg(n.address), array_agg(n.is_draining),
            array_agg((select s.tick from zonecast.seats s where s.node = n.id)), array_agg(n.load)
        from zonecast.nodes n where with_lapsed or n.beat_at + n.lease >= clock_timestamp()
    ) members, (
        select array_agg(id), array_agg(owner), array_agg(epoch) from zonecast.leases
        where changed >= pg_snapshot_xmin(seen) and not pg_visible_in_snapshot(changed, seen)
    ) news;
end $$;
