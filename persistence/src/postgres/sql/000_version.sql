-- An operator may have made the schema for a role that cannot, and `if not exists` would still need
-- the right to.
do $$ begin
    if not exists (select from pg_namespace where nspname = 'zonecast') then
        create schema zonecast;
    end if;
end $$;

-- How many migrations the store has been through, and the version of the values in it.
create table zonecast.version (schema integer not null, format integer not null);
insert into zonecast.version values (0, 0);
