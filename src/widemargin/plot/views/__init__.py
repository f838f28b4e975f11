"""What a picture shows: a model with its rows, on some line or plane of the data."""
