"""Reading a fitted model, or a student's figures, into problems and answers."""
