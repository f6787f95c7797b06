select * exclude (text) from items
where $batch is null or batch = $batch
order by batch, id
