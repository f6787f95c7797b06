select week, text, is_flagged as flagged, score
from inquiries
where week in (select unnest(cast($weeks as text[])))
