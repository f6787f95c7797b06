update links
set revealed_at = $at
where person = $person
