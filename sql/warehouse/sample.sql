-- One row an inquiry: the first $cap by salted hash, of the flagged and of the others, in each
-- period. The counts tell which hashes are low enough to matter, so only those rows are sorted.
-- An id's earlier verdict may be in the other group, so `chosen` takes rows up to the wider of the
-- two limits, and leaves out the text of those that are past their own.
with chosen as (
    select period, id, created_at, verdict, score, $details_within_limit
    from inquiries
    where $digest < $wider_limit
),

placed as (
    select
        turns.*,
        row_number() over (partition by period, $is_flagged order by $digest) as place
    from turns
    where turn = 1 and $digest < $own_limit
)

select period, cast(id as text) as id_text, place, created_at, verdict, score, $details
from placed
where place <= $cap
