-- Every row of the wanted ids.
with chosen as (
    select period, id, created_at, verdict, score, $details
    from inquiries
    where cast(id as text) in ($ids)
)

select cast(id as text) as id_text, 0 as place, turn, created_at, verdict, score, $details
from turns
where turn <= $most_messages
