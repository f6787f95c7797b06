-- One read-only snapshot, so that the counts and the sample describe the same rows.
begin isolation level repeatable read read only;
set local work_mem = '128MB';
-- Compiling these queries takes longer than it saves.
set local jit = off;
