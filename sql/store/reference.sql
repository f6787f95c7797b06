select week, text, is_flagged as flagged
from inquiries
where week in (select unnest(cast($weeks as text[])))
