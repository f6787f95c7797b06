"""Files as people save them: one reader for every command, and the spreadsheets we write."""
