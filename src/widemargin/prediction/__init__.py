"""A fitted model, and the scores and votes that it gives to new rows."""
