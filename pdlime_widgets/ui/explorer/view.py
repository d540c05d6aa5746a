"""The view of the Explorer: it lays out the panes, and links their actions."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Self

from pdlime_widgets.analyses.comparison.compared_models import ComparedModels
from pdlime_widgets.analyses.counterfactuals.finder import Finder
from pdlime_widgets.analyses.dependence.context import PDContext
from pdlime_widgets.analyses.diagnostics.findings import Finding
from pdlime_widgets.core.options import check_choice, check_position
from pdlime_widgets.data.conditions import Rule
from pdlime_widgets.data.derivations import DerivedColumns
from pdlime_widgets.data.table import Feature
from pdlime_widgets.engines.explainer import TabularExplainer
from pdlime_widgets.models.instance_set import Rows
from pdlime_widgets.ui import controls, instance_table
from pdlime_widgets.ui.blocks import Pane, Screen, Toolbar
from pdlime_widgets.ui.curves.checks import CHECK_TRAITS
from pdlime_widgets.ui.curves.compared import ComparedCurves
from pdlime_widgets.ui.curves.state import CURVE_SETTINGS, CurveState, PDState
from pdlime_widgets.ui.explorer import counterfactuals, opening
from pdlime_widgets.ui.explorer.component import Component
from pdlime_widgets.ui.explorer.state import ExplorerState
from pdlime_widgets.ui.explorer.tabs.base import Tab
from pdlime_widgets.ui.explorer.tabs.features import CurvesTab, curves_job
from pdlime_widgets.ui.explorer.views import VIEWS
from pdlime_widgets.ui.explorer.views.base import TopView
from pdlime_widgets.ui.explorer.views.check import CheckView
from pdlime_widgets.ui.explorer.views.explain import PLACES, ExplainView, tabs_for
from pdlime_widgets.ui.header import compared_header, header, header_actions
from pdlime_widgets.ui.instance_table import ComparedRows, ComparedTable, InstanceTable
from pdlime_widgets.ui.jobs import Job, progress_blocks, stop_or_resume
from pdlime_widgets.ui.lime import jobs_ahead_of_click
from pdlime_widgets.ui.model_view import DERIVED_SETTING, Explained, TabularView
from pdlime_widgets.ui.parsing import choose
from pdlime_widgets.ui.topics import Topic
from pdlime_widgets.ui.view import AUTOMATIC, Actions, Changes, flag_actions
from pdlime_widgets.ui.weights.state import LimeState

_TRAITS = ("target", "feature", "value", "instance", "kernel", "edits", "selection")

_DISAGREEMENTS_FIRST = {"mistakes": True, "sort": (1, True)}
"""How a comparison's table opens: with only the disagreements, the largest gap on top."""

_ALL_WEIGHTS_UP_TO = 30
"""With up to this many features, each compared model has a weight for every one by default."""


class ExplorerView(TabularView[ExplorerState]):
    """The Explorer for one model or for several.

    It takes an explainer for each model, and the first values of its traits and settings.
    """

    layout, instance_panes = "explorer", ("side",)

    def __init__(
        self, models: PDContext | ComparedModels, *explainers: TabularExplainer, **traits: Any
    ) -> None:
        self._tabs = {place: tabs_for(len(explainers), place) for place in PLACES}
        tabs = [tab for by_name in self._tabs.values() for tab in by_name.values()]
        self._views = {view.name: view for view in VIEWS if len(explainers) in view.n_models}
        self._components = [*self._views.values(), *tabs]
        choices = {k: usual for cls in self._components for k, usual in cls.settings.items()}
        overview, below = (next(iter(by_name)) for by_name in self._tabs.values())
        tab_settings = {"overview": overview, "find": "", "overview_page": 0, "below": below}
        tab_settings |= {"view": next(iter(self._views)), **choices}
        if isinstance(models, ComparedModels):
            progress = models.first.progress
            state = self._set_up_comparison(models, explainers, traits, tab_settings)
        else:
            progress = models.progress
            state = self._set_up_one_model(models, explainers[0], traits, tab_settings)
        state = replace(state, choices=choices)
        super().__init__(state.changed(traits | tab_settings, progress), progress)

    def _set_up_one_model(
        self, context: PDContext, explainer: TabularExplainer, traits: dict, tab_settings: dict
    ) -> ExplorerState:
        """Return the first state, taking the traits that it needs out of ``traits``."""
        self.instances = Rows(context.data)
        self.subject = "what the model predicts, and why"
        self.traits = (*_TRAITS, *CHECK_TRAITS, "cohorts", "threshold")
        self.defaults = {
            **{"second_feature": None, "second_value": AUTOMATIC, "move_with": None},
            **CURVE_SETTINGS,
            **{"n_features": 10, "kernel_width": None, "grouped": False},
            **instance_table.SETTINGS,
            **tab_settings,
            "find_field": "",
            **DERIVED_SETTING,
            **counterfactuals.SETTINGS,
        }
        outputs = context.data.model.outputs
        target = outputs.target(outputs.position(context.target))
        self.check_for_refit()
        table = self.new_instance_table().changed({}, outputs.position(target), None)
        if (instance := traits.pop("instance")) is None:
            instance = opening.typical_row(table.outcomes, context.table.weights)
        instance = check_position(instance, len(self.instances))
        row = {"instance": instance, "n_features": traits.pop("n_features"), "target": target}
        lime = LimeState.first(self.instances, explainer, **row)
        curve = {name: traits.pop(name, None) for name in ("feature", "value", "move_with")}
        if curve["feature"] is None:
            weighted = [context.table.feature_at(f.columns[0]) for f in lime.weighted_features()]
            curve["feature"] = opening.leading_feature(context, table.outcomes, weighted).key
        finder = Finder(explainer.data, move_with="auto", target=target)
        return ExplorerState(
            curves=PDState.first(context, **curve),
            originals=(lime,),
            limes=(lime,),
            instance_table=table,
            counterfactuals=counterfactuals.CounterfactualState(finder),
            threshold=context.data.model.threshold,
        )

    def _set_up_comparison(
        self,
        models: ComparedModels,
        explainers: Sequence[TabularExplainer],
        traits: dict,
        tab_settings: dict,
    ) -> ExplorerState:
        """Return the first state, which by default is on the row of the largest disagreement."""
        self.instances = ComparedRows(models)
        self.subject, self.traits = "where the models differ", _TRAITS
        usual_count = None if len(models.features) <= _ALL_WEIGHTS_UP_TO else 10
        self.defaults = {
            **{"n_features": usual_count, "kernel_width": None},
            **instance_table.SETTINGS,
            **_DISAGREEMENTS_FIRST,
            **tab_settings,
            "observed": False,
            **DERIVED_SETTING,
        }
        self.check_for_refit()
        curve = {name: traits.pop(name, None) for name in ("feature", "value")}
        curves = ComparedCurves.first(models, **curve)
        table = self.new_instance_table().changed(_DISAGREEMENTS_FIRST, curves.output, None)
        instance, n_features = traits.pop("instance", None), traits.pop("n_features", None)
        if instance is None:
            instance = int(table.listed[0]) if len(table.listed) else 0
        row = {
            "instance": check_position(instance, len(self.instances)),
            "n_features": usual_count if n_features is None else n_features,
        }
        limes = tuple(
            LimeState.first(Rows(explainer.data), explainer, target=target, **row)
            for explainer, target in zip(explainers, curves.model_targets, strict=True)
        )
        return ExplorerState(curves=curves, originals=limes, limes=limes, instance_table=table)

    def without_derived(self) -> Self:
        state = self.state
        explainers = [lime.given_explainer.without_derived() for lime in state.originals]
        models: PDContext | ComparedModels
        if state.compared:
            each = zip(state.compared.models, explainers, strict=True)
            new = [replace(m, context=replace(m.context, data=own.data)) for m, own in each]
            models = ComparedModels(state.table.with_derived(DerivedColumns()), new)
        else:
            models = replace(state.pd.context, data=explainers[0].data)
        row = {"instance": state.original.instance, "n_features": state.original.n_features}
        return type(self)(models, *explainers, feature=state.curves.feature.key, **row)

    def new_instance_table(self) -> InstanceTable:
        if isinstance(self.instances, ComparedRows):
            return ComparedTable(self.instances)
        return InstanceTable(self.instances)

    # Changes

    def next_state(self, changes: Changes) -> ExplorerState:
        for place in self._tabs.keys() & changes.keys():
            check_choice(place, changes[place], list(self._tabs[place]))
        if "feature" in changes:  # Choosing a feature opens its curve, even if a pair was open.
            changes = {"second_feature": None, **changes}
        check_choice("view", changes.get("view", self.state.view), list(self._views))
        state = self.state.changed(changes, self.progress)
        choices = dict(state.choices)
        for component in self._every_component(state):
            choices |= component.checked_settings(changes)
        return replace(state, choices=choices)

    def values(self) -> dict[str, Any]:
        state, lime = self.state, self.state.lime
        is_usual_width = lime.kernel_width == lime.given_explainer.kernel_width
        choices = ("overview", "overview_page", "below", "find", "find_field", "selection")
        values = {
            **state.curves.as_traits(),
            **state.instance_table.values(),
            **(state.counterfactuals.values() if state.counterfactuals else {}),
            **{name: getattr(state, name) for name in ("view", "threshold", *choices)},
            **state.choices,
            "cohorts": state.cohorts_trait,
            **{
                name: getattr(lime, name)
                for name in ("instance", "kernel", "n_features", "grouped")
            },
            "kernel_width": None if is_usual_width else lime.kernel_width,
            "derived": self.follows_derived,
            "edits": {feature.key: value for feature, value in state.edits.items()},
            "prediction": lime.result.prediction,
            "curve": state.curves.curve,
            "explanation": lime.result,
        }
        if len(state.curves.features) == 1:
            values["second_value"] = AUTOMATIC
        if state.compared:
            each = zip(state.compared.models, state.limes, strict=True)
            values["explanations"] = {model.name: own.result for model, own in each}
        return values

    def act(self, name: object, sent: object) -> None:
        # A drag of the threshold only recounts what has been predicted, so the model is not even
        # checked for a refit. Counterfactuals would be searched for anew, and do need that check.
        search = self.state.counterfactuals
        if (
            name == "threshold"
            and self.state.view == CheckView.name
            and search
            and not search.is_open
        ):
            self.change({"threshold": sent}, check_refit=False)
        else:
            super().act(name, sent)

    def actions(self) -> Actions:
        state = self.state
        all_classes = None if state.compared else state.pd.all_classes
        actions: dict[str, Callable[[Any], Changes]] = {
            **header_actions(self.instances, all_classes=all_classes),
            **flag_actions("derived"),
            "view": lambda sent: {"view": choose(list(self._views), sent)},
            "finding": partial(stop_or_resume, self._open_view(state).jobs()),
        }
        for component in reversed(self._every_component(state)):  # A view overrules its tabs.
            actions |= component.actions()
        return actions

    # Views, tabs and their jobs

    def _tab(self, state: ExplorerState, cls: Any) -> Any:
        return cls(state, self.cache, self.redact, self.progress)

    def _tabs_in(self, state: ExplorerState, place: str) -> list[Tab]:
        return self._tab(state, ExplainView).tabs(place)

    def _open_tab(self, state: ExplorerState, place: str) -> Tab:
        return self._tab(state, ExplainView).open_tab(place)

    def _every_component(self, state: ExplorerState) -> list[Component]:
        return [self._tab(state, cls) for cls in self._components]

    def _open_view(self, state: ExplorerState) -> TopView:
        return self._tab(state, self._views[state.view])

    def jobs(self) -> Sequence[Job]:
        state = self.state
        early = [job for cls in self._views.values() for job in self._tab(state, cls).early_jobs()]
        lists = [job for tab in self._tabs_in(state, "overview") for job in tab.jobs()]
        awaited = self._open_view(state).jobs()
        return [*awaited, state.instance_table.job, *self.ahead(), *early, *lists]

    def ahead(self) -> Sequence[Job]:
        state = self.state
        # Each row would need an explanation from every model, or a search for counterfactuals.
        if state.compared or (state.counterfactuals and state.counterfactuals.is_open):
            return []
        row_pane = self._tab(state, ExplainView).row_pane

        def draw_side(position: int) -> Pane:
            return row_pane.draw(state.with_row({"instance": position, "edits": {}}, False))

        table = state.instance_table
        return jobs_ahead_of_click(self.cache, state.original, table, draw_side, state.find_field)

    def complete(self) -> None:
        for job in self._open_view(self.state).jobs():
            job.finish()
        self.change({}, check_refit=False)

    def findings(self) -> list[Finding]:
        """Return the findings, finishing the search first if the page has not."""
        self.change({})
        findings = self._tab(self.state, CheckView).finished_findings()
        self.change({}, check_refit=False)
        return findings

    # The screen

    def draw(self, state: ExplorerState) -> Screen:
        view = self._open_view(state)
        return {
            "head": self.header_pane(self._header(state), state.curves.feature),
            **dict.fromkeys(("list", "main", "side", "foot", "body"), ()),
            **view.panes(),
            # A pane can be too long to send again at each step of its jobs.
            "progress": progress_blocks("finding", view.jobs()),
        }

    def _header(self, state: ExplorerState) -> Toolbar:
        if state.compared:
            top = compared_header(self.instances, state.compared, state.curves.target)
        else:
            top = header(self.instances, state.pd.target, all_classes=state.pd.all_classes)
        if state.cutoff and self.instances.score:
            top = replace(top, note=f"{top.note} before the threshold moved")
        if len(self._views) == 1:
            return top
        titles = {name: self._tab(state, cls).shown_title for name, cls in self._views.items()}
        switch = replace(controls.tabs("view", "View", titles, state.view), in_reports="hidden")
        return replace(top, items=(switch, *top.items))

    # What a report needs

    @property
    def curves(self) -> CurveState:
        return self.state.curves

    @property
    def explained(self) -> Sequence[Explained]:
        state = self.state
        titles = [model.title for model in state.compared.models] if state.compared else [""]
        return list(map(Explained, titles, state.originals, state.limes))

    @property
    def selection(self) -> Sequence[int]:
        return self.state.selection

    @property
    def is_edited(self) -> bool:
        return bool(self.state.edits)

    def importances(self) -> Mapping[Feature, float]:
        if self.state.compared:
            return {}
        curves = curves_job(self._tab(self.state, CurvesTab)).finish(self.progress)
        return {feature: importance for feature, (_, importance) in curves.items()}

    def leave_private_tabs(
        self, included: Collection[int], has_curves: bool
    ) -> tuple[Changes, list[str]]:
        tabs = [self._open_tab(self.state, place) for place in self._tabs]
        private = [tab for tab in tabs if not tab.fits_report(included, has_curves)]
        changes = {str(tab.place): self.defaults[tab.place] for tab in private}
        changes["view"] = ExplainView.name
        if not included:  # The map and the beeswarm mark the selected row.
            changes["below"] = self.defaults["below"]
        return changes, [tab.left_out_note for tab in private if tab.left_out_note]

    def with_usual_tabs(self) -> Self:
        return self.fork({place: self.defaults[place] for place in self._tabs})

    def report_topics(self) -> tuple[list[Topic], list[Topic]]:
        state, components = self.state, self._every_component(self.state)
        of_tabs = [topic for c in components if isinstance(c, Tab) for topic in c.report_topics()]
        if state.selection and not state.compared:
            selected = self._tab(state, ExplainView).selection_column()
            of_tabs.append(Topic("The selected rows", selected))
        views = (component for component in components if isinstance(component, TopView))
        return of_tabs, [topic for view in views for topic in view.report_topics()]

    def quoted_rules(self) -> list[Rule]:
        of_tabs = (rule for c in self._every_component(self.state) for rule in c.quoted_rules())
        return [*super().quoted_rules(), *of_tabs]
