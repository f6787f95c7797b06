select count(*) from migrations
