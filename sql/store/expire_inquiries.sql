delete from inquiries where created_at < $before
