"""What the dashboards share: variables, links, colours and the kinds of panel."""

import json
from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

from grafana_foundation_sdk.builders import (
    bargauge,
    common,
    dashboard,
    prometheus,
    stat,
    statetimeline,
    table,
    timeseries,
)
from grafana_foundation_sdk.cog.encoder import JSONEncoder
from grafana_foundation_sdk.models import common as options
from grafana_foundation_sdk.models import dashboard as model
from grafana_foundation_sdk.models.prometheus import PromQueryFormat

TAG = "training-job-exporter"
SOURCE = model.DataSourceRef(type_val="prometheus", uid="${datasource}")
# "All" is .*, which also matches a series without the label.
CLUSTER = 'cluster=~"$cluster"'
SELECTED = f'{CLUSTER},job_namespace=~"$namespace",framework=~"$framework"'
CURRENT_JOBS = f"max by (cluster, job_namespace, framework, state) (training_jobs_current{{{SELECTED}}})"

COLOURS = {
    "created": "#8e9bab",
    "running": "blue",
    "restarting": "orange",
    "restarted": "orange",
    "suspended": "yellow",
    "succeeded": "green",
    "successful": "green",
    "failed": "red",
    "deleted": "purple",
    "starting": "#8e9bab",
    "stalled": "red",
    "lingering": "orange",
    "unobserved": "purple",
    "jobs": "blue",
    "other": "light-blue",
    "down": "red",
    "idle": "#8e9bab",
}
RANGE, STEP = "$__range", "$__interval"

Panel = TypeVar("Panel", bargauge.Panel, stat.Panel, statetimeline.Panel, table.Panel, timeseries.Panel)
# From a legend to its query.
Queries = Mapping[str, str]


def rise(counter: str, window: str, by: str = "", only: str = "") -> str:
    """Exact over any window, whichever pods served the counter meanwhile."""
    series = f'job_namespace_framework:training_jobs:rise{{counter=~"{counter}",{SELECTED}{only}}}'
    return f"sum by ({by}) (sum_over_time({series}[{window}]))"


def incidents(only: str = "") -> str:
    """When each incident of the time range happened."""
    labels = (
        "cluster, job_namespace, framework, job_name, uid, type, cause, failed_pod, failed_node, exit_code"
    )
    series = f"training_job_incident_timestamp_seconds{{{SELECTED}{only}}}"
    return f"(max by ({labels}) (max_over_time({series}[{RANGE}])) > time() - $__range_s)"


def variable(name: str, label: str, query: str, *, several: bool = True) -> dashboard.QueryVariable:
    result = (
        dashboard.QueryVariable(name)
        # Grafana 10 tells variables apart by id, and the SDK gives them all the same one.
        .id(name)
        .label(label)
        .datasource(SOURCE)
        .query(query)
        .refresh(model.VariableRefresh.ON_TIME_RANGE_CHANGED)
        .sort(model.VariableSort.ALPHABETICAL_ASC)
    )
    if several:
        everything = model.VariableOption(selected=True, text="All", value="$__all")
        result.multi(True).include_all(True).all_value(".*").current(everything)
    return result


def new_dashboard(uid: str, title: str, description: str, since: str) -> dashboard.Dashboard:
    siblings = dashboard.DashboardLink("Training jobs").type(model.DashboardLinkType.DASHBOARDS).tags([TAG])
    return (
        dashboard.Dashboard(title)
        .uid(uid)
        .description(description)
        .tags([TAG])
        .time(since, "now")
        .refresh("1m")
        .tooltip(model.DashboardCursorSync.CROSSHAIR)
        .link(siblings.include_vars(True).keep_time(True))
        .with_variable(
            dashboard.DatasourceVariable("datasource")
            .id("datasource")
            .label("Data source")
            .type("prometheus")
        )
        .with_variable(variable("cluster", "Cluster", "label_values(training_exporter_build_info, cluster)"))
    )


def with_job_variables(board: dashboard.Dashboard) -> dashboard.Dashboard:
    frameworks = (
        f'label_values(training_jobs_created_total{{{CLUSTER},job_namespace=~"$namespace"}}, framework)'
    )
    return board.with_variable(
        variable(
            "namespace", "Namespace", f"label_values(training_jobs_created_total{{{CLUSTER}}}, job_namespace)"
        )
    ).with_variable(variable("framework", "Framework", frameworks))


def _filled(
    panel: Panel, title: str, description: str, queries: Queries, *, instant: bool, as_table: bool = False
) -> Panel:
    for ref, (legend, expression) in zip("ABCDEFGH", queries.items(), strict=False):
        query = prometheus.Dataquery().ref_id(ref).datasource(SOURCE).expr(expression).legend_format(legend)
        query.format(PromQueryFormat.TABLE if as_table else PromQueryFormat.TIME_SERIES)
        panel.with_target(query.instant() if instant else query.range())
    return panel.title(title).description(description).datasource(SOURCE)


def _fixed(colour: str) -> dashboard.FieldColor:
    return dashboard.FieldColor().mode(model.FieldColorModeId.FIXED).fixed_color(colour)


def _last_value() -> common.ReduceDataOptions:
    return common.ReduceDataOptions().calcs(["lastNotNull"])


def _set(**properties: object) -> list[model.DynamicConfigValue]:
    return [model.DynamicConfigValue(id_val=name, value=value) for name, value in properties.items()]


def coloured(colour: str) -> list[model.DynamicConfigValue]:
    return _set(color=_fixed(colour).build())


def with_outcome_colours(panel: Panel) -> Panel:
    for name, colour in COLOURS.items():
        panel.override_by_regexp(f"^{name}(,.*)?$", coloured(colour))
    return panel


def figure(
    title: str,
    description: str,
    query: str,
    unit: str = "locale",
    *,
    colour: str = "text",
    bad_from: float | None = None,
) -> stat.Panel:
    """One number. With `bad_from` it is green below that and red from there on."""
    panel = _filled(stat.Panel(), title, description, {"": query}, instant=True).unit(unit).span(4).height(4)
    panel.reduce_options(_last_value()).graph_mode(options.BigValueGraphMode.NONE).no_value("-")
    if bad_from is None:
        return panel.color_scheme(_fixed(colour))
    # The first step also colours a tile that has no data.
    steps = [
        model.Threshold(color="text"),
        model.Threshold(value=0, color="green"),
        model.Threshold(value=bad_from, color="red"),
    ]
    return panel.thresholds(dashboard.ThresholdsConfig().mode(model.ThresholdsMode.ABSOLUTE).steps(steps))


def lines(
    title: str, description: str, queries: Queries, unit: str = "short", *, stacked: bool = False
) -> timeseries.Panel:
    panel = (
        _filled(timeseries.Panel(), title, description, queries, instant=False)
        .unit(unit)
        .min(0)
        .span(12)
        .height(8)
    )
    legend = common.VizLegendOptions().show_legend(True).display_mode(options.LegendDisplayMode.LIST)
    panel.legend(legend.placement(options.LegendPlacement.BOTTOM))
    panel.tooltip(
        common.VizTooltipOptions().mode(options.TooltipDisplayMode.MULTI).sort(options.SortOrder.DESCENDING)
    )
    if stacked:
        panel.stacking(common.StackingConfig().mode(options.StackingMode.NORMAL)).fill_opacity(70)
    return panel


def columns(title: str, description: str, queries: Queries, unit: str = "short") -> timeseries.Panel:
    """Stacked bars of what happened in each $__interval."""
    panel = lines(title, description, queries, unit, stacked=True).interval("5m").max_data_points(100)
    return panel.draw_style(options.GraphDrawStyle.BARS).bar_alignment(options.BarAlignment.BEFORE)


def shares(title: str, description: str, queries: Queries, unit: str = "short") -> bargauge.Panel:
    panel = (
        _filled(bargauge.Panel(), title, description, queries, instant=True)
        .unit(unit)
        .min(0)
        .span(12)
        .height(8)
    )
    # Grafana drops the name of a bar that is the only one, unless it is set.
    [label] = (legend.strip("{}") for legend in queries)
    panel.color_scheme(_fixed("blue")).reduce_options(_last_value()).display_name(
        f"${{__field.labels.{label}}}"
    )
    return panel.orientation(options.VizOrientation.HORIZONTAL).display_mode(
        options.BarGaugeDisplayMode.BASIC
    )


def timeline(title: str, description: str, query: str, legend: str) -> statetimeline.Panel:
    """A row for each series, filled while it exists."""
    panel = (
        _filled(statetimeline.Panel(), title, description, {legend: query}, instant=False).span(12).height(8)
    )
    panel.legend(common.VizLegendOptions().show_legend(False)).color_scheme(_fixed("orange"))
    return panel.show_value(options.VisibilityMode.NEVER).merge_values(True)


def listing(
    title: str, description: str, query: str, headings: Mapping[str, str], unit: str = "short"
) -> table.Panel:
    """A row for each series, highest value first. `headings` names the labels and `Value`, in order."""
    panel = (
        _filled(table.Panel(), title, description, {"": query}, instant=True, as_table=True)
        .span(24)
        .height(9)
    )
    layout = {
        "excludeByName": {"Time": True, "uid": True},
        "indexByName": {label: index for index, label in enumerate(headings)},
        "renameByName": {"cluster": "Cluster", **headings},
    }
    panel.with_transformation(model.DataTransformerConfig(id_val="organize", options=layout))
    panel.sort_by([common.TableSortByFieldState().display_name(headings["Value"]).desc(True)])
    unknown = {"type": "special", "options": {"match": "null+nan", "result": {"text": "-"}}}
    return panel.override_by_name(headings["Value"], _set(unit=unit, mappings=[unknown]))


def with_link(panel: table.Panel, column: str, title: str, url: str) -> table.Panel:
    return panel.override_by_name(column, _set(links=[{"title": title, "url": url}]))


def lay_out(board: dashboard.Dashboard, rows: Mapping[str, Sequence[Any]]) -> dashboard.Dashboard:
    for title, panels in rows.items():
        board.with_row(dashboard.Row(title))
        for panel in panels:
            board.with_panel(panel)
    return board


def to_json(board: dashboard.Dashboard) -> str:
    built = board.build()
    for number, panel in enumerate(built.panels or [], start=1):
        panel.id_val = number
    return json.dumps(built, cls=JSONEncoder, indent=2, sort_keys=True) + "\n"
