"""Works out a study's curves and surfaces, and gives each its notices."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from pdlime_widgets.core.formatting import probability_scale
from pdlime_widgets.core.limits import ICE, SURFACE
from pdlime_widgets.core.notices import Notice
from pdlime_widgets.core.progress import track
from pdlime_widgets.dependence import diagnostics
from pdlime_widgets.dependence.ale import accumulated_local_effects, ale_grid
from pdlime_widgets.dependence.grids import POINTS, make_grid
from pdlime_widgets.dependence.plan import Plan, plan_curve
from pdlime_widgets.dependence.predictor import Predictor
from pdlime_widgets.dependence.study import Study
from pdlime_widgets.dependence.tally import Swept
from pdlime_widgets.results.curve import Curve
from pdlime_widgets.results.surface import Surface

_SURFACE_POINTS = 30
_MANY = 500


def curve(
    study: Study, j: int, *, grid: Any = None, ice: bool = False, movers: Sequence[int] = ()
) -> Curve:
    return curves(study, {j: grid}, ice=ice, movers=movers)[0]


def curves(
    study: Study,
    grids: Mapping[int, Any],
    *,
    ice: bool = False,
    movers: Sequence[int] = (),
    quiet: bool = False,
) -> list[Curve]:
    """``grids`` maps columns to what `make_grid` takes. ``quiet`` skips each one's own notices."""
    # Reading thousands of columns is slow work in itself.
    steps = track(grids.items(), len(grids), "Grids", len(grids) > _MANY and study.progress)
    plans = [plan_curve(j, study.distribution(j), grid) for j, grid in steps]
    if ice:
        ICE.check(len(study.rows) * sum(len(plan.grid) for plan in plans))
    with study.sweeping(moving=bool(movers)) as sweep:
        found = sweep.run([study.setting({plan.j: plan.points}, movers) for plan in plans], ice=ice)
    unit = study.unit()

    def finish(plan: Plan, swept: Swept) -> Curve:
        (weight, mean, squares), size = swept.tally, len(plan.grid)
        notices = [] if quiet else _correlated(study, plan.j, movers) + plan.notices(mean)
        return Curve(
            feature=study.table.features[plan.j],
            grid=plan.grid,
            average=mean[:size],
            stderr=np.sqrt(squares[:size] / weight / max(weight / unit - 1, 1)),
            ice=None if swept.ice is None else swept.ice[:, :size],
            missing=float(mean[size]) if plan.support.gaps and len(mean) > size else None,
            _support=plan.support,
            _moved=tuple(study.table.names[j] for j in movers),
            **_common_fields(study, sweep.predictor, mean, notices),
        )

    return list(map(finish, plans, found))


def ale(study: Study, j: int) -> Curve:
    spread, predictor = study.distribution(j), study.predictor()
    grid = ale_grid(spread)
    effect, stderr = accumulated_local_effects(study, predictor, j, grid)
    support = spread.support(grid)
    notices = diagnostics.sparse(support) + diagnostics.hidden_levels(spread, grid)
    return Curve(
        feature=study.table.features[j],
        grid=grid,
        average=effect,
        stderr=stderr,
        ice=None,
        missing=None,
        _support=support,
        _accumulated=True,
        **_common_fields(study, predictor, effect, notices),
    )


def surface(study: Study, a: int, b: int, grids: Mapping[int, Any]) -> Surface:
    spreads = {j: study.distribution(j) for j in (a, b)}
    values = {
        j: make_grid(s, grids.get(j), POINTS if s.column.kind == "category" else _SURFACE_POINTS)
        for j, s in spreads.items()
    }
    SURFACE.check(len(values[a]) * len(values[b]))
    supports = spreads[a].support(values[a]), spreads[b].support(values[b])
    empty = diagnostics.empty_cells([s.column for s in spreads.values()], supports, study.weights)
    with study.sweeping() as sweep:
        average = sweep.surface(a, values[a], b, values[b])
    notices = _correlated(study, a, [b], paired=True) + _correlated(study, b, [a], paired=True)
    notices += diagnostics.empty_surface(empty)
    for j in (a, b):
        if j not in grids:
            notices += diagnostics.hidden_levels(spreads[j], values[j])
    return Surface(
        features=(study.table.features[a], study.table.features[b]),
        grids=(values[a], values[b]),
        average=average,
        _supports=supports,
        _empty=empty,
        **_common_fields(study, sweep.predictor, average, notices),
    )


def _correlated(
    study: Study, j: int, excepted: Sequence[int], *, paired: bool = False
) -> list[Notice]:
    names = study.table.names
    partners = [names[i] for i in study.subject.relations.partners(j) if i not in excepted]
    return diagnostics.correlated(names[j], partners, paired=paired)


def _common_fields(
    study: Study, predictor: Predictor, average: np.ndarray, notices: list[Notice]
) -> dict[str, Any]:
    outputs = predictor.model.outputs
    largest = float(np.abs(average).max())
    size = max(float(np.ptp(average)), largest / 10)
    return {
        "target": outputs.target(predictor.output),
        "method": predictor.method,
        "notices": (*notices, *study.subject.notices, *study.sampling),
        "_quantity": outputs.quantity(predictor.output),
        "_scale": probability_scale(largest) if outputs.bounded else size,
    }
