update links
set revoked_at = $at
where person = $person and revoked_at is null
