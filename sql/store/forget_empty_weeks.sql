delete from weeks where source_rows = 0 and week > $after
