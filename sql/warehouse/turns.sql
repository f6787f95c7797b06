-- The rows in `chosen`, numbered within their period and id. Turn 1 holds the verdict that
-- counts: the earliest, unless $is_decisive prefers another.
-- Ties go by hash, because engines sort text differently.
select
    chosen.*,
    row_number() over (
        partition by period, id
        order by
            case when $is_decisive then 0 when coalesce(trim(verdict, ' '), '') <> '' then 1 else 2 end,
            created_at,
            md5(coalesce(verdict, '')),
            coalesce(score, -1),
            $last_resort
    ) as turn
from chosen
