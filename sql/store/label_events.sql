select * from label_events
where $batch is null or batch = $batch
