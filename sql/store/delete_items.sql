delete from items where batch = $batch
