select * from batches
where $batch is null or batch = $batch
order by batch
