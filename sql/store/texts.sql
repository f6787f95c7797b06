select batch, id, text from items
where batch in (select unnest(cast($batches as text[])))
