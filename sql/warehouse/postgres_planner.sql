-- The planner cannot tell that ids rarely repeat. Sorting them and hashing the few repeated ones
-- takes half the time of its own choice, so the other methods are off for that query alone.
select set_config(name, case when $1 then 'off' else reset_val end, true)
from pg_settings
where name in ('enable_hashagg', 'enable_mergejoin', 'enable_nestloop')
