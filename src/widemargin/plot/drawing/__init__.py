"""How it is drawn: the shared look, the rows as points, and the model as regions and curves."""
