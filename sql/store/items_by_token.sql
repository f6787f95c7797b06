select id, created_at, text, verdict, is_flagged, score, model_version, segments
from items
where token in (select unnest(cast($tokens as text[]))) and text is not null
