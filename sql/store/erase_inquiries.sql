update inquiries
set text = null, segments = '{}'
where id in (select id from erasures)
