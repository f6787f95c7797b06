-- One row a period and wanted id.
with chosen as (
    select distinct period, id
    from inquiries
    where $is_wanted
)

select turns.*, cast(id as text) as id_text, 0 as place
from turns
where turn = 1
