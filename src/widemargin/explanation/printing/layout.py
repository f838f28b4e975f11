"""What a printed `Explanation` says, and in what order."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from widemargin.explanation.checks.check import Check
from widemargin.explanation.checks.problem import CLASSES, FRONTIER, TUBE, Problem
from widemargin.explanation.checks.statements import Objective
from widemargin.explanation.checks.uniqueness import has_other_multipliers
from widemargin.explanation.gram import dense
from widemargin.explanation.models import LINEAR_KINDS, feature_names
from widemargin.explanation.printing.page import (
    WIDTH,
    Page,
    Section,
    formatted,
    name,
    number,
    vector,
)
from widemargin.kernels.definitions import LINEAR, POLY, RBF, Kernel

if TYPE_CHECKING:
    from widemargin.explanation.report import Explanation

# The most rows for which to print the kernel matrix, and the whole table. Past that, a few.
MATRIX_ROWS, TABLE_ROWS, FEW_ROWS = 12, 40, 10
WIDE_GAP = 0.02  # of the primal
FEATURES = 3  # the most that fit beside the table


def page_for(report: "Explanation", check: Check, source: str) -> Page:
    count = len(check.alpha)
    page = [_opening(report, check, source)]
    page += [_rows(report, check)] if count <= TABLE_ROWS else _summary(report, check)
    page += [_model(report, check), _objectives(check), _conditions(report, check)]
    return page + _matrices(report, check) if count <= MATRIX_ROWS else page


def rescaling(report: "Explanation", check: Check, factor: float) -> Section:
    nearest = report.table["distance"].min()
    if factor == np.inf or report.w is None:
        return Section("Rescaling", ["A row lies on the boundary, so nothing puts it at |f| = 1."])
    lines = [f"The nearest row has |f| = {number(1 / factor)}, at a distance of {number(nearest)}."]
    if abs(factor - 1) > check.tol:
        lines.append(
            f"Multiplying by {number(factor)} puts it at 1, and moves no boundary: "
            f"w = {vector(factor * report.w)}, b = {number(factor * report.b)}."
        )
        lines.append(
            "For that report, call .rescaled()."
            if np.isinf(check.problem.prices).any()
            else "That is the hard margin's scale. With a finite C it may be a worse answer."
        )
    return Section("Rescaling", lines)


def _opening(report: "Explanation", check: Check, source: str) -> Section:
    problem, (holds, fails) = check.problem, check.verdicts
    failures = [
        f'"{statement}" fails by {number(line.violation, digits=3)}'
        + ("" if line.row is None else f" at row {name(line.row)}")
        for statement, line in report.kkt.iterrows()
        if not line.holds
    ]
    lines = [f"{fails}: {'; '.join(failures)}." if failures else holds]
    if check.is_rounded:
        lines = [
            "The optimum, rounded: it agrees to the digits given. What fails below is rounding."
        ]
    if check.is_swamped:
        lines = ["Cannot be checked: rounding is as large as the scores' own scale."]
    free, bounded = np.count_nonzero(check.free), np.count_nonzero(check.bounded)
    kinds = f" ({free:,} free, {bounded:,} at C)" if check.has_bounds else ""
    lines.append(f"Rows: {len(check.alpha):,}. Support vectors: {len(check.support):,}{kinds}.")
    if problem.classes:
        negative, positive = (
            "the rest" if c is ... else f"class {name(repr(c))}" for c in problem.classes
        )
        lines[-1] += f" y is +1 for {positive}, and -1 for {negative}."
    heading = f"{source}: {check.name}, {_settings(check)}K(x, z) = {_kernel(problem)}"
    return Section(heading, lines + _notes(check), verdict=check.is_rounded or not failures)


def _settings(check: Check) -> str:
    prices = check.problem.prices[check.used]
    low, high = number(prices.min()), number(prices.max())
    settings = [] if low == "inf" else [f"C = {low}" if low == high else f"C from {low} to {high}"]
    settings += [f"epsilon = {number(check.epsilon)}"] * (check.task is TUBE)
    settings += [f"nu n = {number(check.problem.total)}"] * (check.task is FRONTIER)
    return "".join(f"{each}, " for each in settings)


def _kernel(problem: Problem) -> str:
    kernel, choice = problem.data.gram.kernel, getattr(problem.data.model.svm, "kernel", "linear")
    if not isinstance(kernel, Kernel):
        return (
            "precomputed"
            if isinstance(choice, str)
            else f"{name(getattr(choice, '__name__', 'kernel'))}(x, z)"
        )
    if kernel.kind == LINEAR:
        return "x.z" if isinstance(choice, str) else "phi(x).phi(z)"
    factor = f"{number(kernel.gamma)} " * (kernel.gamma != 1)
    if kernel.kind == RBF:
        return f"exp(-{factor}|x - z|^2)"
    inner = f"{factor}x.z" + f" + {number(kernel.coef0)}".replace("+ -", "- ") * bool(kernel.coef0)
    return f"({inner})^{kernel.degree}" if kernel.kind == POLY else f"tanh({inner})"


def _notes(check: Check) -> list[str]:
    data, notes = check.problem.data, list(check.notes)
    if data.model.steps:
        notes.append("x, w and the distances are after the model's transformers.")
    if check.task is FRONTIER and np.abs(check.scores).max() <= check.rounding:
        notes.append("Every score is zero, to within rounding, so there is no frontier.")
    elif check.rounding > check.asked:
        notes.append(f"Float64 resolves these scores only to {check.rounding:.2g}. Scale the data.")
    is_classroom = check.task is CLASSES and len(check.alpha) <= TABLE_ROWS
    has_own_alpha = is_classroom and data.model.kind not in LINEAR_KINDS
    if has_own_alpha and check.holds and has_other_multipliers(check):
        notes.append("The multipliers are not unique: others give the same boundary.")
    primal, dual = check.primal().value, check.dual().value
    if check.holds and primal - dual > max(WIDE_GAP * abs(primal), check.tolerance):
        notes.append(
            f"They hold to within {check.tolerance:.2g}, but C magnifies what is left: the primal "
            f"may be up to {number(primal - dual, digits=3)} above the optimum."
        )
    return notes


def _rows(
    report: "Explanation", check: Check, places: Any = slice(None), heading: str = "Rows"
) -> Section:
    data, _, rows, targets, *_ = check.problem
    table = report.table.iloc[places].copy()
    if check.task is not FRONTIER:
        table.insert(0, "y", targets[places])
    if isinstance(data.gram.kernel, Kernel) and (width := data.gram.checked.shape[1]) <= FEATURES:
        points = dense(data.gram.checked[rows[places]])
        for k, feature in enumerate(feature_names(data.seen, width)):
            table.insert(k, feature, points[:, k], allow_duplicates=True)
    legend = {
        CLASSES: "score = f(x), signed_score = y f, slack = max(0, 1 - y f), distance = |f| / |w|",
        TUBE: "score = f(x), signed_score = y - f, distance = |y - f|, "
        "slack = max(0, |y - f| - epsilon)",
        FRONTIER: "score = f(x), slack = max(0, -f), distance = |f| / |w|",
    }
    return Section(
        heading, [legend[check.task]], formatted(table.rename_axis(_row_names(table)), digits=4)
    )


def _row_names(table: Any) -> list[Any]:
    return ["row" if each is None else each for each in table.index.names]


def _summary(report: "Explanation", check: Check) -> Page:
    kinds = (
        {"free": check.free, "at C": check.bounded} if check.has_bounds else {"support": check.free}
    )
    sums: dict[str, Any] = {
        "rows": None,
        **kinds,
        "sum(alpha)": check.alpha,
        "sum(slack)": check.slacks,
    }
    columns = {
        key: np.bincount(check.roles, each, len(check.task.roles)) for key, each in sums.items()
    }
    roles = pd.DataFrame(columns, pd.Index(check.task.roles, name="role"))
    worst = np.lexsort((-check.alpha, -check.slacks))[:FEW_ROWS]
    heading = f"The {FEW_ROWS} rows with the most slack, then alpha; .table has them all"
    return [
        Section("Roles", [], formatted(roles.astype(dict.fromkeys(kinds, int)))),
        _rows(report, check, worst, heading),
    ]


def _model(report: "Explanation", check: Check) -> Section:
    lines, pull = [], f"sum({check.task.y_alpha} x)"
    if report.w is not None:
        given, summed = vector(report.w), vector(check.pull)
        agree = np.allclose(check.pull, report.w, 0, 1e-5 * np.abs(report.w).max())
        lines = [f"w = {pull} = {given}"] if agree else [f"w = {given}", f"{pull} = {summed}"]
    space = "" if report.w is not None else ", in feature space"
    width = {
        CLASSES: f"margin width = 2 / |w| = {number(report.margin_width)}{space}",
        TUBE: f"tube width = 2 epsilon = {number(report.margin_width)}",
        FRONTIER: f"distance from the origin = |b| / |w| = {number(report.margin_width)}{space}",
    }
    scale = float(np.abs(check.scores).max())
    lines += [f"|w| = {number(check.norm)}", width[check.task], f"b = {number(report.b, scale)}"]
    implied = report.implied_b
    if len(implied) > MATRIX_ROWS:
        low, high = (number(each, scale, 7) for each in (implied.min(), implied.max()))
        lines.append(f"The {len(implied):,} free support vectors imply b from {low} to {high}.")
    elif len(implied):
        each = (f"{number(b, scale)} (row {name(row)})" for row, b in implied.items())
        lines.append(f"The free support vectors imply b = {', '.join(each)}.")
    elif not check.free.any():
        lines.append("No support vector is free, so none fixes b.")
    return Section("The model", lines)


def _objectives(check: Check) -> Section:
    primal, dual = check.primal(), check.dual()
    scale = max(abs(term) for term in dual.terms)
    lines = [*_worked("primal", primal), *_worked("dual", dual)]
    lines.append(f"duality gap = primal - dual = {number(primal.value - dual.value, scale, 3)}")
    if not all(condition.holds for condition in check.feasibility):
        lines.append("These multipliers break the dual's constraints, so its value bounds nothing.")
    return Section("Objectives", lines)


def _worked(side: str, objective: Objective) -> list[str]:
    formula = f"{side} = {' '.join(objective.formulas)}"
    working = f"= {_sum(objective.terms, 6)} " * (len(objective.terms) > 1)
    working += f"= {number(objective.value, 0, 6)}"
    return (
        [f"{formula} {working}"]
        if len(formula + working) < WIDTH - 2
        else [formula, f"  {working}"]
    )


def _sum(terms: Any, digits: int) -> str:
    return " + ".join(number(term, 0, digits) for term in terms).replace("+ -", "- ")


def _conditions(report: "Explanation", check: Check) -> Section:
    kkt = report.kkt
    table = pd.DataFrame(index=kkt.index)
    table["violation"] = [number(c.violation, 1e4 * c.tolerance, 3) for c in check.conditions]
    table["tolerance"] = [number(each, 0, 2) for each in kkt["tolerance"]]
    named = (table["violation"] != "0") & kkt["row"].notna()
    table["worst row"] = kkt["row"].map(name).where(named, "")
    table["verdict"] = np.where(kkt["holds"], "holds", "FAILS")
    return Section("KKT conditions", [], table)


def _matrices(report: "Explanation", check: Check) -> Page:
    matrix = report.kernel_matrix
    page = [Section("The kernel matrix, K_ij", [], formatted(matrix, 3, together=True))]
    if len(check.support):
        terms, quadratic = report.dual_terms, check.products
        lines = [
            f"sum(alpha) = {_sum(check.alpha[check.support], 4)} = {number(check.alpha.sum())}",
            f"sum({quadratic} K_ij) = {number(check.quadratic)}, from these terms. "
            "Every other has an alpha of 0.",
        ]
        page.append(Section("The dual, term by term", lines, formatted(terms, 4, together=True)))
    return page
