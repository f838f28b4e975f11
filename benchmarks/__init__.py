"""widemargin beside its peers. Run `python -m benchmarks DATA_FOLDER`."""
