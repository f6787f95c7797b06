-- $1: text older than this expires.
update label_events
set note = null
from items
where
    label_events.batch = items.batch
    and label_events.id = items.id
    and items.created_at < $1
    and items.text is null
    and note is not null
