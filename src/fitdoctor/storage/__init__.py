"""What fitdoctor writes to disk."""
