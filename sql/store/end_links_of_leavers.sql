-- Not revoked but forgotten: a name that returns starts like a new one.
delete from links
where person not in (select unnest(cast($people as text[])))
