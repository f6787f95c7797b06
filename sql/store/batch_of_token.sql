select batch from assignments where token = $token
union all
select batch from items where token = $token
