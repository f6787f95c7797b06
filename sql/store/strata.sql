select * from strata
where $batch is null or batch = $batch
order by batch, stratum
