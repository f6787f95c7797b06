delete from strata where batch = $batch
