"""The shipped rules and a query on made-up series, without a server."""

import json
import os

from testbed.monitoring import RULES
from testbed.processes import run


def promtool(folder, series, rules=None, **checks):
    (folder / "rules.yaml").write_text(json.dumps(rules) if rules else RULES.read_text())
    inputs = [{"series": name, "values": values} for name, values in series.items()]
    test = {"rule_files": ["rules.yaml"], "tests": [{"interval": "1m", "input_series": inputs, **checks}]}
    (folder / "test.yaml").write_text(json.dumps(test))
    # promtool otherwise spends a quarter of its time collecting garbage.
    assert "SUCCESS" in run(
        "promtool", "test", "rules", folder / "test.yaml", env=os.environ | {"GOGC": "800"}
    )


def firing(alert, labels=""):
    return f'ALERTS{{alertname="{alert}",alertstate="firing"{labels}}}'


def notification(alert, minute, labels, **annotations):
    annotations["runbook"] = f"docs/runbook.md#{alert.lower()}"
    expected = {"exp_labels": labels, "exp_annotations": annotations}
    return {"eval_time": f"{minute}m", "alertname": alert, "exp_alerts": [expected]}


def expecting(expression, minute, value):
    return {
        "expr": f"sum({expression}) or vector(0)",
        "eval_time": f"{minute}m",
        "exp_samples": [{"labels": "{}", "value": value}],
    }
