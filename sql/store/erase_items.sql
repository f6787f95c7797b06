update items
set text = null, segments = '{}', erased_at = coalesce(erased_at, $now)
where id in (select id from erasures)
