"""Tables as people save them: reading one, deciding what its columns are, and a model of it."""
