-- One row a period and verdict: the rows that only repeat an id.
-- `id_key` is a cheap number that equal ids share. It only narrows the search; `turns` is exact.
with repeated_keys as materialized (
    select id_key
    from inquiries
    group by id_key
    having count(*) > 1
),

chosen as (
    select period, id, created_at, verdict, score
    from inquiries
    where id_key in (select id_key from repeated_keys)
)

select period, verdict, count(*) as repeats
from turns
where turn > 1 and id is not null
group by period, verdict
