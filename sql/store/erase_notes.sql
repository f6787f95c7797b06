-- A note may quote the inquiry.
update label_events
set note = null
where id in (select id from erasures) and note is not null
