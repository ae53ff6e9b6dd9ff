-- Notes who makes, changes or deletes each entity, and who the store then has down as the owner of its lease.
create table public.audit (
    number bigserial, lease bigint, epoch bigint, owner bigint, writer bigint, was_member boolean
);
create function public.note_write() returns trigger language plpgsql as $$
declare
    -- By its connection, and not by what the row says.
    node bigint := substring(current_setting('application_name') from 'node (\d+)');
begin
    insert into public.audit (lease, epoch, owner, writer, was_member)
    select id, epoch, owner, node, exists (select from zonecast.nodes n where n.id = node)
    from zonecast.leases where id = coalesce(old.lease, new.lease);
    return null;
end $$;
create trigger note_change after update of writer or delete on zonecast.entities
for each row execute function public.note_write();
-- One that is fresh was made for another world's zone, and is only on its way there.
create trigger note_insert after insert on zonecast.entities
for each row when (not new.is_fresh) execute function public.note_write();

create view public.verdict as
select count(*) as writes, count(distinct (lease, epoch)) as ownerships,
    count(*) filter (where writer is distinct from owner or not was_member or epoch < latest
        or writer <> first_writer) as foreign_writes
from (
    select *, max(epoch) over (partition by lease order by number) as latest,
        first_value(writer) over (partition by lease, epoch order by number) as first_writer
    from public.audit
) writes;
