"""svm-predict: a line of output for each row."""

from typing import IO

import numpy as np

from widemargin.files import Location
from widemargin.libsvm import results
from widemargin.libsvm.model import REGRESSORS, Model
from widemargin.libsvm.rows import stream_rows


def predict_to(
    file: IO[bytes], model: Model, path: Location, with_probabilities: bool
) -> list[str]:
    """Returns the lines that report on it."""
    lines, truths, predictions = [], [], []
    if not with_probabilities:
        lines += [
            "Model supports probability estimates, but disabled in prediction."
        ] * model.has_probabilities
    elif model.svm_type in REGRESSORS:
        lines.append(results.of_noise(model))
    else:
        heading = (
            ["labels", *map(str, model.label)] if len(model.label) else ["label normal outlier"]
        )
        file.write(f"{' '.join(heading)}\n".encode())
    for rows in stream_rows(path):
        try:
            predicted, chances = model.answers(rows.X, with_probabilities)
        except ValueError:
            raise ValueError(
                f"A score overflows: {path} or the model has values that are too large."
            ) from None
        layout = "%.17g" + " %g" * chances.shape[1] + "\n"
        numbers = np.column_stack([predicted, chances]).ravel().tolist()
        file.write((layout * len(predicted) % tuple(numbers)).encode())
        truths.append(rows.labels)
        predictions.append(predicted)
    return lines + results.of_prediction(
        model.svm_type, np.concatenate(truths), np.concatenate(predictions)
    )
