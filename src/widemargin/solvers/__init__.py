"""The quadratic program behind every kernel SVM, and the one solver for it."""
