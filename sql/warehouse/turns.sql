-- The rows in `chosen`, numbered within their period and id. Turn 1 holds the earliest verdict.
-- Ties go by hash, because engines sort text differently.
select
    chosen.*,
    row_number() over (
        partition by period, id
        order by
            case when coalesce(trim(verdict, ' '), '') = '' then 1 else 0 end,
            created_at,
            md5(coalesce(verdict, '')),
            coalesce(score, -1),
            $last_resort
    ) as turn
from chosen
