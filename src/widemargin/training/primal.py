"""The linear kernel's other route: each pair is solved for w, with no kernel matrix."""

import numpy as np
from scipy import sparse

from widemargin.formulations import Formulation
from widemargin.kernels.matrices import Matrix
from widemargin.linear.layout import centre_of, compacted
from widemargin.linear.program import PrimalProgram
from widemargin.runtime.arrays import RESOLUTION, Floats, Indices
from widemargin.solvers.batch import SMALL
from widemargin.solvers.control import Control
from widemargin.training.problems import Solution
from widemargin.training.rows import DistinctRows
from widemargin.training.schedule import run_pairs

MANY_ROWS, STEEP = 2000, 100.0


def prefers_primal(X: Matrix, rows: DistinctRows, control: Control) -> bool:
    """Whether this route is the faster, or the only one on which float64 can resolve w."""
    count = rows.largest_pair
    if rows.is_hard or control.max_steps < count:  # so few SMO steps ask for an early stop
        return False
    if len(rows.starts) == 2 and rows.targets is None and count > MANY_ROWS / 2:
        return True  # a frontier often has every row on it, and there SMO crawls
    dense_features = X.shape[1] if isinstance(X, np.ndarray) else 0
    if count > MANY_ROWS + 5 * dense_features:
        return True
    steepness = float(rows.penalties.max()) * centre_of(X, rows.index).spread
    if steepness > STEEP and count > max(SMALL, 2 * X.shape[1]):  # SMO would crawl
        return True
    return RESOLUTION * steepness * count > control.tol


class PrimalSolution(Solution):
    def __init__(
        self,
        X: Matrix,
        rows: DistinctRows,
        formulate: Formulation,
        guess: Floats | None,
        control: Control,
    ) -> None:
        super().__init__(rows, formulate, guess, control)
        self._X = X
        nothing = (
            np.zeros((1, X.shape[1]))
            if isinstance(X, np.ndarray)
            else sparse.csr_array((1, X.shape[1]))
        )
        self._normals = [nothing] * len(self.steps)
        self._shifts = np.zeros(len(self.steps))

    def solve_pairs(self) -> bool:
        """Returns False if a pair has stalled short of its optimum, as it can on a far outlier."""
        measures, control = self.measures, self._control
        run_pairs(self._run_pair, self.sizes, small=0, entry_cost=100.0, team=control.team)
        short = measures.violation > measures.allowed_violation(control.tol, self.form.gauge)
        return control.timed_out or not (short & (self.steps < control.max_steps)).any()

    def planes(self, factors: Floats | float) -> tuple[Matrix, Floats]:
        """Each pair's w and its dot product with that pair's centre, both times a factor."""
        each = np.broadcast_to(factors, len(self.steps))
        scaled = [factor * w for factor, w in zip(each, self._normals, strict=True)]
        is_dense = isinstance(self._X, np.ndarray)
        return np.vstack(scaled) if is_dense else sparse.vstack(scaled, "csr"), each * self._shifts

    def _run_pair(self, job: Indices) -> None:
        pair, X, (problem, _) = job[0], self._X, self._begin(job)
        index = self._rows.index[problem.ids]
        if not isinstance(X, np.ndarray):  # most columns may be empty in these rows
            (X, used), index = compacted(X[index]), np.arange(len(index))
        program = PrimalProgram(problem, X, index, self._control)
        self._measures[:, pair], w, self.steps[pair] = program.solve(self._is_warm, self.name(pair))
        self._shifts[pair] = program.centre.scores(w)
        if isinstance(X, np.ndarray):
            self._normals[pair] = w[None]
        else:
            self._normals[pair] = sparse.csr_array(
                (w[w != 0], used[w != 0], [0, np.count_nonzero(w)]), (1, self._X.shape[1])
            )
        self._end(job, problem)
