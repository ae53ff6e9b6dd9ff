-- What every connection needs, whatever the server's, the database's or the role's defaults are.
set default_transaction_isolation = 'read committed';
set statement_timeout = 0;
set lock_timeout = 0;
set idle_session_timeout = 0;
-- A process that stalls within a transaction must not keep its locks.
set idle_in_transaction_session_timeout = '10s';
-- Nor may a machine that vanishes keep its connections for the system's two hours.
set tcp_keepalives_idle = 10;
set tcp_keepalives_interval = 5;
set tcp_keepalives_count = 3;
-- Forbidding a kind of scan inflates costs, which would have a trivial statement compiled.
set jit = off;
-- With `off` a crash loses what was acknowledged, and with `local` a failover does.
select set_config('synchronous_commit', level, false), set_config('zonecast.durable_commit', level, false)
from current_setting('synchronous_commit') given,
    lateral (select case when given in ('off', 'local') then 'on' else given end) chosen (level);
