select * from outbox order by number
