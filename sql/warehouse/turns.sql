-- The rows of the ids in `chosen`, numbered within their period. Turn 1 holds the earliest
-- verdict. Ties go by hash, because engines sort text differently.
select
    inquiries.*,
    row_number() over (
        partition by inquiries.period, inquiries.id
        order by
            case when coalesce(trim(inquiries.verdict), '') = '' then 1 else 0 end,
            inquiries.created_at,
            md5(coalesce(inquiries.verdict, '')),
            coalesce(inquiries.score, 0)
    ) as turn
from inquiries
join chosen on chosen.period = inquiries.period and chosen.id = inquiries.id
