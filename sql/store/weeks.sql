select * from weeks order by week
