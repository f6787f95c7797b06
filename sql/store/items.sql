select * exclude (text), text is not null as has_text from items
where $batch is null or batch = $batch
order by batch, id
