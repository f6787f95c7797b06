"""What people's labels amount to: final labels, attentiveness and agreement."""
