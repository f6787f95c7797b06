select * from decisions order by number
