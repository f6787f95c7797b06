-- What was kept of each of the first weeks from $first_week on.
with reference_weeks as (
    select distinct week
    from inquiries
    where week >= $first_week and week < $week
    order by week
    limit $weeks
)

select week, text, is_flagged as flagged, score
from inquiries
join reference_weeks using (week)
order by week, is_flagged, position
