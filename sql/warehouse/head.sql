select * from source limit $rows
