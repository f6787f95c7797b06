attach '{path}' as original (read_only);
copy from database original to replacement;
detach original;
