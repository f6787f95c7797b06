select * from assignments
where $batch is null or batch = $batch
