"""What the released version, commit a542c41, offered and computed. See record.py."""
