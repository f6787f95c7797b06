update inquiries
set text = null
where id in (select id from erasures) and text is not null
