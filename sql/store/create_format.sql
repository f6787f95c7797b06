create table migrations (name text not null)
