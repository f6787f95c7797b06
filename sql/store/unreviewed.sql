-- The latest week's pulled inquiries that are in no batch.
select * exclude (week)
from inquiries
anti join items using (id)
where week = (select max(week) from inquiries) and text is not null
order by is_flagged, position
