-- A uniform sample of each of the first weeks from $first_week on: both groups in proportion.
with reference_weeks as (
    select distinct week
    from inquiries
    where week >= $first_week and week < $week
    order by week
    limit $weeks
)

select inquiries.week, text, is_flagged as flagged, score
from inquiries
join reference_weeks using (week)
join weeks using (week)
where
    position <= ceil(
        $rows * if(is_flagged, weeks.flagged, weeks.inquiries - weeks.flagged) / weeks.inquiries
    )
order by inquiries.week, is_flagged, position
