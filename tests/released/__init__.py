"""What the released version, commit a461e67, offered and computed. See record.py."""
