-- An item keeps its text until its batch's deadline, so that it can still be reviewed.
select batch, id
from items
join batches using (batch)
where created_at < $before and deadline_at < $now and erased_at is null
union all
select week, null
from inquiries
where created_at < $before
group by week
