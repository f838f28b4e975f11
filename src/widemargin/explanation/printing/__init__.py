"""What a report says, and how it looks in a terminal or a notebook."""
