-- Also those that differ only in letter case, to suggest them.
with stored as (select id from inquiries union select id from items)

select id
from stored
where lower(id) in (select lower(unnest(cast($ids as text[]))))
