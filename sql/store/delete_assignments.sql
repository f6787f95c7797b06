delete from assignments where batch = $batch
