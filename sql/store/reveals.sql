select * from reveals
where $batch is null or id in (select id from items where batch = $batch)
