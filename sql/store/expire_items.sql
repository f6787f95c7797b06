update items
set text = null
where
    created_at < $before
    and text is not null
    and batch in (select batch from batches where deadline_at < $now)
