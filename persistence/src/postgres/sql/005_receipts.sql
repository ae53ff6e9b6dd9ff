-- Noticing that the database has gone back in time, and that a restore has not finished.

alter table zonecast.world
    -- Tells this store from others. Its standbys and backups have the same.
    add column identity uuid not null default gen_random_uuid(),
    -- Set once a world has shown a receipt for a commit that is not here. No world joins until it is cleared.
    add column lost_tick bigint,
    -- The operator has accepted the loss of what nodes below this one committed.
    add column accepted_below bigint not null default 0,
    -- Means nothing once there is a meta.
    add column is_restoring boolean not null default false;

-- A store that has gone back gives out the same node ids again, but not the same tokens.
alter table zonecast.seats add column token uuid not null default gen_random_uuid();

create table zonecast.past_seats (token uuid primary key, committed bigint not null);

create function zonecast.keep_seat() returns trigger language plpgsql as $$
begin
    insert into zonecast.past_seats values (old.token, old.committed);
    return null;
end $$;

create trigger keep_seat after delete on zonecast.seats
for each row when (old.committed is not null) execute function zonecast.keep_seat();

-- If the commit is missing, expels the worlds that had no way to notice.
create function zonecast.check_receipt(its_store uuid, its_node bigint, its_token uuid, its_tick bigint)
returns void language plpgsql as $$
begin
    update zonecast.world set lost_tick = greatest(lost_tick, its_tick)
    where identity = its_store and accepted_below <= its_node and not exists (
        select from zonecast.seats where token = its_token and committed >= its_tick
        union all
        select from zonecast.past_seats where token = its_token and committed >= its_tick);
    if found then
        delete from zonecast.nodes where is_world;
    end if;
end $$;

-- A join has `world` locked, so it comes wholly before or after `check_receipt`.
create function zonecast.refuse_after_loss() returns trigger language plpgsql as $$
declare
    lost bigint := (select lost_tick from zonecast.world);
begin
    if lost is not null then
        raise using errcode = 'ZC007', detail = lost;
    end if;
    return new;
end $$;

create trigger refuse_after_loss before insert on zonecast.nodes
for each row when (new.is_world) execute function zonecast.refuse_after_loss();
