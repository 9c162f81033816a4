"""What the rules are made of, and how they are written out.

Some backends refuse patterns on metric names, and some store a rule's result only after the whole group has
run. So metrics are named one by one, and a rise can do without the results of its own evaluation.
"""

import re
import textwrap
from collections.abc import Iterable, Mapping
from typing import Any

import yaml

Rule = dict[str, Any]

SERIES = "cluster, job_namespace, framework"
JOB = f"{SERIES}, job_name"
UNFOLDED = 10_000


def setting(name: str) -> str:
    """Stands for the chart's value `prometheusRule.<name>`, or with `.window` for a third more."""
    return f"<<{name}>>"


def either(expressions: Iterable[str]) -> str:
    return "\nor ".join(expressions)


def nested(expression: str) -> str:
    """For between brackets."""
    return "\n" + textwrap.indent(expression, "  ") + "\n"


def labelled(expression: str, label: str, value: str) -> str:
    return f'label_replace({expression}, "{label}", "{value}", "", "")'


def record(name: str, expression: str) -> Rule:
    return {"record": name, "expr": expression}


def alert(
    name: str,
    severity: str,
    expression: str,
    summary: str,
    description: str,
    lasting: str = "",
    *,
    of_a_team: bool = False,
    link: str = "",
) -> Rule:
    """`of_a_team` gives it the label `namespace`, by which Alertmanager routes it to the job's owners.

    `link` is a path in Grafana, which only the chart can make a URL of.
    """
    return {
        "alert": name,
        "expr": expression,
        **({"for": lasting} if lasting else {}),
        "labels": {"severity": severity}
        | ({"namespace": "{{ $labels.job_namespace }}"} if of_a_team else {}),
        "annotations": {
            "summary": summary,
            "description": description,
            "runbook": f"docs/runbook.md#{name.lower()}",
            **({"dashboard_url": link} if link else {}),
        },
    }


class Dumper(yaml.SafeDumper):
    def represent_text(self, text: str) -> yaml.ScalarNode:
        return self.represent_scalar("tag:yaml.org,2002:str", text, style="|" if "\n" in text else None)


Dumper.add_representer(str, Dumper.represent_text)


def to_yaml(groups: Mapping[str, list[Rule]]) -> str:
    listed = [{"name": name, "interval": "1m", "rules": rules} for name, rules in groups.items()]
    return yaml.dump({"groups": listed}, Dumper=Dumper, sort_keys=False, width=UNFOLDED)


def with_settings(text: str, values: Mapping[str, Any]) -> str:
    """Fills in the chart's default `prometheusRule` values, as its template does. They name no Grafana."""
    per_namespace = dict.fromkeys(("ratioOfNamespaces", "minFailuresOfNamespaces", "disabledNamespaces"), "")

    def value(found: re.Match[str]) -> str:
        chosen = (per_namespace | values[found[1]])[found[2]]
        return str(chosen * 4 // 3 if found[3] else chosen)

    return re.sub(r"<<(\w+)\.(\w+)(\.window)?>>", value, re.sub(r" *dashboard_url: .*\n", "", text))
