delete from weeks where week = $week
