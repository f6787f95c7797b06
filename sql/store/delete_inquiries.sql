delete from inquiries where week = $week
