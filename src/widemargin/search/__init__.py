"""Choosing settings by validation: which ones to try, and fitting many of them to one fold."""
