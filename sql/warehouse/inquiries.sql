-- The source under our column names. It is inlined wherever another query reads `inquiries`,
-- so that no engine materialises it and the bare time filter reaches indexes and partitions.
select
    $period as period,
    $id as id,
    $time as created_at,
    cast($verdict as text) as verdict,
    $score as score,
    $has_no_text as has_no_text,
    cast($model_version as text) as model_version
from source
where $time >= $start and $time < $end
