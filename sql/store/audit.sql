select * from audit
