select id from inquiries where id in (select unnest(cast($ids as text[])))
union
select id from items where id in (select unnest(cast($ids as text[])))
