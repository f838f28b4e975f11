"""The steps of `fit`, in order. All that can be refused is refused before the long one."""

import numpy as np

from widemargin.analysis import fitting, summary, testing
from widemargin.analysis.dataset import Roles, read_dataset, read_examples
from widemargin.runtime.arrays import Indices
from widemargin.tables.model import TableModel
from widemargin.tables.table import Habits


class Method:
    def __init__(
        self,
        path: str,
        test_path: str | None,
        roles: Roles,
        habits: Habits,
        settings: fitting.Settings,
    ) -> None:
        self._data = data = read_dataset(path, roles, habits)
        self._search = fitting.search_for(data, settings)
        self._held_out, not_tested = np.empty(0, np.intp), dict[str, Indices]()
        if test_path:
            self.held, not_tested = read_examples(test_path, data.layout, data.target, data.habits)
        else:
            self._held_out = fitting.held_out(data, settings.seed)
            self.held = data.examples.take(self._held_out)
        self.training = data.examples.without(self._held_out)
        self.summary = summary.of_data(data, self.training, self.held, test_path, not_tested)

    def run(self) -> tuple[TableModel, testing.Test]:
        data, search = self._data, self._search.fit(self.training.X, self.training.y)
        test = testing.test(search.set_params(verbose=False), self.training, self.held)
        found = self.summary | summary.of_model(search, test)
        rows = self._held_out, data.examples.checksum
        return TableModel(data.layout, data.target, data.habits, search, found, *rows), test
