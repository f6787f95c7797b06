-- One row a period and wanted id.
with chosen as (
    select period, id, created_at, verdict, score, $details
    from inquiries
    where cast(id as text) in ($ids)
)

select cast(id as text) as id_text, 0 as place, created_at, verdict, score, $details
from turns
where turn = 1
