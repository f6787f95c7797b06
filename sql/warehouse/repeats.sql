-- One row a period and verdict: the rows that only repeat an id.
with chosen as (
    select period, id
    from inquiries
    where id is not null
    group by period, id
    having count(*) > 1
)

select period, verdict, count(*) as repeats
from turns
where turn > 1
group by period, verdict
