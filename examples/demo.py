"""Write the breast cancer table that scikit-learn bundles as a CSV file, for `make demo`.

It is the Wisconsin Diagnostic Breast Cancer data, by W. Wolberg, W. N. Street and O. Mangasarian.
"""

from pathlib import Path

from sklearn.datasets import load_breast_cancer

data = load_breast_cancer(as_frame=True)
Path("demo").mkdir(exist_ok=True)
data.data.assign(diagnosis=data.target_names[data.target]).to_csv("demo/tumours.csv", index=False)
