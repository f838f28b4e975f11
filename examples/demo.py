"""Train on the handwritten digits that scikit-learn bundles, and score on rows held out."""

import time

from sklearn import svm
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split

from widemargin import SVC

X, y = load_digits(return_X_y=True)
X_train, X_test, y_train, y_test = train_test_split(X, y, stratify=y, random_state=0)
print(f"Handwritten digits: {len(X_train)} training rows, {len(X_test)} test rows, 10 classes.")
print("The first fit after installing compiles the solver, which takes some seconds.\n")

ours = SVC(C=10)
for name, model in ("widemargin", ours), ("scikit-learn", svm.SVC(C=10)):
    model.fit(X_train, y_train)  # once to warm up
    start = time.perf_counter()
    model.fit(X_train, y_train)
    milliseconds = 1000 * (time.perf_counter() - start)
    print(
        f"{name:>12}: fit in {milliseconds:5.1f} ms, {len(model.support_)} support vectors, "
        f"test accuracy {model.score(X_test, y_test):.2%}"
    )

print(f"\n{ours.certificate_}")
