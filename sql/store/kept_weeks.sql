select distinct week from inquiries
