"""One kernel fit on a cluster. The pairs of classes take turns, and each has all the workers."""

from typing import Any, NamedTuple

import numpy as np

from widemargin.cluster.rows import Rows
from widemargin.cluster.site import ClusterSite
from widemargin.formulations import Formulation, Members
from widemargin.kernels.definitions import Kernel
from widemargin.kernels.matrices import Matrix
from widemargin.prediction.pairs import pairs_of, sign_for
from widemargin.runtime.arrays import Floats, Indices
from widemargin.solvers.certificate import measure
from widemargin.solvers.control import Control
from widemargin.solvers.driver import Driver
from widemargin.solvers.problem import BETA, Problem
from widemargin.solvers.sharded.shard import Shard
from widemargin.solvers.sharded.state import ShardedState
from widemargin.solvers.start import make_feasible
from widemargin.training.fit import Model, certified, scorer_for, set_gap_share
from widemargin.training.problems import Ledger
from widemargin.training.rows import Examples
from widemargin.training.units import published


class _Entries(NamedTuple):
    """Coefficients as a list."""

    positions: Indices  # of their rows in X
    labels: Indices
    slots: Indices
    beta: Floats


def train_on_cluster(
    kernel: Kernel, rows: Rows, stand_in: Examples, control: Control, formulate: Formulation
) -> Model:
    """The `stand_in` is a few rows that have each class's total penalty."""
    set_gap_share(kernel, control)
    site, ledger = ClusterSite(kernel, rows, control), Ledger(rows.counts.sum(axis=0))
    control.report(f"{ledger.sizes.sum():,} rows in {len(rows.X):,} chunks")
    class_count, sign = len(ledger.sizes), sign_for(len(ledger.sizes))
    pairs, entries = pairs_of(class_count), list[_Entries]()
    for pair in np.flatnonzero(ledger.sizes[pairs.classes].all(axis=1)).tolist():
        if entries and control.out_of_time():  # at beta = 0, the totals give the certificate
            unbegun = _problem(stand_in, pairs.classes[pair], formulate, rows.reach)
            ledger.record(pair, measure(unbegun.table, unbegun.form, 0.0), 0)
            continue
        state = _begun(site, rows, pairs.classes[pair], formulate)
        driver = Driver(control, ledger.name(pair), 0)
        ledger.record(pair, driver.steer(state), driver.steps)
        ledger.form = state.form
        for first, (_, ids, table) in zip(rows.firsts, state.support(), strict=True):
            is_second = ((table[BETA] < 0) & (class_count > 1)).astype(int)  # of the pair's classes
            labels, slots = pairs.classes[pair, is_second], pairs.slots[pair, is_second]
            entries.append(_Entries(first + ids, labels, slots, table[BETA]))

    support, labels, coefficients = _tabulated(entries, pairs.of_class.shape[1])
    site.admit(len(support))
    order, (measures, _) = labels.argsort(kind="stable"), published(ledger, control)
    vectors, counts = rows.at(support)[order], np.bincount(labels, minlength=class_count)
    model = counts, sign * coefficients.take(order, axis=1) + 0.0, sign * measures.intercept
    centre = site.origin if site.origin is not None else _nowhere(vectors)
    scorer = scorer_for(kernel, vectors, slice(None), *model, centre)
    certificate = certified(scorer, measures, ledger.steps, control)
    return Model(scorer, support[order], ledger.steps, certificate, np.empty(0, np.intp))


def _begun(site: ClusterSite, rows: Rows, classes: Indices, formulate: Formulation) -> ShardedState:
    """A pair's variables, at a feasible start and with their gradient."""
    problems = rows.examples.map(_problem, classes=classes, formulate=formulate, reach=rows.reach)
    totals, forms = zip(*problems.map(_outline).gather(), strict=True)
    sizes = (forms[0].copies * rows.counts[:, classes].sum(axis=1)).tolist()
    state = ShardedState(site, problems.map(_shard), sizes, sum(totals), forms[0], exact=False)
    if any(totals):
        state.begin()
    return state


def _problem(examples: Examples, classes: Indices, formulate: Formulation, reach: float) -> Problem:
    """A chunk's part. Each has its own share of any total, so all together have the whole."""
    labels, _, penalties, targets = examples
    ids = (np.isin(labels, classes) & (penalties > 0)).nonzero()[0]
    y = np.where(labels[ids] == classes[0], 1.0, -1.0) if targets is None else targets[ids]
    starts = np.array([0, len(ids)])
    problem = formulate(Members(ids, y, penalties[ids], starts, reach=reach))
    if problem.totals[0]:
        make_feasible(problem.table, problem.totals, problem.form, starts)
    return problem


def _outline(problem: Problem) -> tuple[float, Any]:
    return float(problem.totals[0]), problem.form


def _shard(problem: Problem) -> Shard:
    return Shard(np.arange(len(problem.ids)), problem.ids, problem.table)


def _nowhere(vectors: Matrix) -> Any:
    """The centre of points that have not been moved, as `scorer_for` takes it."""
    is_dense = isinstance(vectors, np.ndarray)
    return np.zeros(vectors.shape[1]) if is_dense else (np.empty(0, np.intp), np.empty(0))


def _tabulated(entries: list[_Entries], width: int) -> tuple[Indices, Indices, Floats]:
    """The support in X's order, its labels, and its coefficients as a matrix."""
    positions, labels, slots, beta = map(np.concatenate, zip(*entries, strict=True))
    support, firsts, places = np.unique(positions, return_index=True, return_inverse=True)
    coefficients = np.zeros((width, len(support)))
    np.add.at(coefficients, (slots, places), beta)
    needed = coefficients.any(axis=0)
    return support[needed], labels[firsts][needed], coefficients.compress(needed, axis=1)
