update weeks
set late_rows = greatest($source_rows - source_rows, 0)
where week = $week
