-- One read-only snapshot, so that the counts and the sample describe the same rows.
begin isolation level repeatable read read only;
-- The planner cannot tell how few rows the hash filter keeps, nor that ids rarely repeat.
set local enable_nestloop = off;
set local enable_mergejoin = off;
set local work_mem = '128MB';
