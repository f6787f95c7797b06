update assignments
set withdrawn_at = $at
where token in (select unnest(cast($tokens as text[])))
