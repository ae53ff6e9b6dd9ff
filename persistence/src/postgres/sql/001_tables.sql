-- Ids, ticks and fingerprints are unsigned 64-bit numbers, kept in a bigint bit for bit. Every bytea
-- but a key or a name is MessagePack.

-- One row, which no ordinary commit or beat writes.
create table zonecast.world (
    is_only boolean primary key default true check (is_only),
    -- Null until the first commit. The next three columns replace its fields of the same names.
    meta bytea,
    epoch bigint not null default 0,
    tick bigint not null default 0,
    id_limit bigint not null default 1,
    era bigint not null default 0,
    -- What the world is shared out for, and how many times it has been.
    fingerprint bigint,
    foundings bigint not null default 0
);
insert into zonecast.world default values;

-- The members. A node's beats write its row here and its commits its row in `seats`, so that neither
-- waits for the other.
create table zonecast.nodes (
    id bigint primary key,
    is_world boolean not null,
    address text not null,
    slot bigint unique,
    lease interval not null,
    beat_at timestamptz not null,
    clock_ns bigint not null,
    is_draining boolean not null default false,
    load bytea
) with (fillfactor = 20);

-- A row outlasts its node until the next join, which moves `committed` into `world`.
create table zonecast.seats (
    node bigint primary key,
    -- That of its last commit, or at first, the one at which it joined.
    tick bigint not null,
    committed bigint
) with (fillfactor = 20);

-- A lease whose owner is not in `nodes` is vacant, and its epoch is one more than it says here. So an
-- expulsion deletes one row, and a lease given to a node that is being expelled cannot be stranded.
create table zonecast.leases (
    id bigint primary key,
    owner bigint,
    epoch bigint not null default 0,
    -- Whether its owner has yet to fetch it.
    is_fresh boolean not null default false,
    -- The transaction that last changed its owner, by which a beat finds what it has not seen.
    changed xid8 not null default pg_current_xact_id()
);
create index on zonecast.leases (owner) where is_fresh;
create index on zonecast.leases (changed);

-- Where each entity is. An entity that only moves rewrites this short row, within its page and
-- without touching an index.
create table zonecast.entities (
    id bigint primary key,
    lease bigint not null,
    -- The node of the last commit to change it; null if that was no node's.
    writer bigint,
    is_offline boolean not null,
    -- Whether its lease's owner has yet to fetch it.
    is_fresh boolean not null,
    -- What has changed since its record was written.
    drift bytea,
    parcel bytea
) with (fillfactor = 40);
create index on zonecast.entities (lease);
create index on zonecast.entities (lease) where is_fresh;

create table zonecast.records (
    id bigint primary key,
    -- Only a character has these two.
    key bytea,
    name bytea,
    record bytea not null
) with (fillfactor = 70);

-- Every exchange looks at the fresh letters, so dead ones must not pile up in proportion to the mail
-- that waits for offline characters.
create table zonecast.letters (
    id bigint primary key,
    recipient bigint not null,
    -- Null if it goes wherever its recipient does.
    lease bigint,
    -- Until a world fetches it, the tick of the commit that made it fresh.
    fresh_at bigint,
    letter bytea not null
) with (autovacuum_vacuum_scale_factor = 0.01);
create index on zonecast.letters (recipient);
create index on zonecast.letters (fresh_at) where fresh_at is not null;

create table zonecast.accounts (
    id bigint primary key,
    account bytea not null
);

-- The meta, with the highest tick that any node has committed.
create view zonecast.latest as
select meta, epoch, greatest(tick, (select max(committed) from zonecast.seats)) as tick, id_limit
from zonecast.world;

-- Each world's clock, plus the time since it gave that. The server's own can be set back.
create view zonecast.clocks as
select id, beat_at + lease < clock_timestamp() as has_lapsed,
    clock_ns + greatest(0, extract(epoch from clock_timestamp() - beat_at) * 1e9)::bigint as now_ns
from zonecast.nodes where is_world;

-- Each letter with the lease that it is in, which is null for an orphan.
create view zonecast.post as
select l.id, l.recipient, l.fresh_at, l.letter,
    coalesce(l.lease, (select e.lease from zonecast.entities e where e.id = l.recipient)) as home
from zonecast.letters l;
