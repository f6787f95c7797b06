-- One row a period, verdict and model version, before repeated ids are taken off.
select
    period,
    verdict,
    model_version,
    count(*) as source_rows,
    count(id) as with_id,
    count(case when not score between $lowest and $highest then 1 end) as bad_score,
    count(case when has_no_text then 1 end) as no_text,
    min(created_at) as first_at,
    max(created_at) as last_at
from inquiries
group by period, verdict, model_version
limit $most_groups
