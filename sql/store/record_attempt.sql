update outbox
set sent_at = $sent_at, retry_at = $retry_at, refused_by = $refused_by, error = $error
where number = $number
