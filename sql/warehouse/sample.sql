-- One row an inquiry: the first $cap by salted hash, of the flagged and of the others, in each
-- period. The counts tell which hashes are low enough to matter, so only those rows are sorted.
with chosen as (
    select distinct period, id
    from inquiries
    where $hash < $hash_limit
),

placed as (
    select
        turns.*,
        row_number() over (partition by period, $is_flagged order by $hash) as place
    from turns
    where turn = 1 and $hash < $hash_limit
)

select placed.*, cast(id as text) as id_text
from placed
where place <= $cap
order by period
