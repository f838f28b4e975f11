"""The maths: a problem, an answer to it, and whether that answer is optimal."""
