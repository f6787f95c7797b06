select state, week from outbox
where topic = $topic
order by number desc
limit 1
