"""Usage rows from pods to the bill, on a real API server."""

import csv
import json
import time

import pytest
import yaml

from testbed.book import month_of
from testbed.demo import past
from testbed.processes import ROOT, wait_for
from testbed.workloads import notebook
from tests.e2e.chart import rendered
from tests.e2e.team import command, eventually

LEDGER_OF_0_3 = yaml.safe_load((ROOT / "tests/fixtures/ledger-format-3.yaml").read_text())


def test_hours_are_itemised_by_job_and_user(team):
    team.start("--cost-labels=team", "--user-keys=submitter", "--cluster-name=east")
    job = team.job("one", roles={"Master": 1}, gpus=900, labels={"team": "speech", "submitter": "ada"}).run()
    pod = job.pod("Master").running()
    lab = notebook(team.api, team.namespace, "lab", gpus=900)
    time.sleep(3)
    pod.exited(0)
    lab.exited(0)
    job.succeed()

    def rows():
        flags = (f"--kubeconfig={team.plane.kubeconfig()}", *team.flags[1:], "-ocsv")
        lines = command("report", "--by=cluster,job,user,team", *flags, text=True).stdout.splitlines()
        return {
            (row["cluster"], row["kind"], row["user"], row["team"]): round(float(row["hours"]) * 3600)
            for row in csv.DictReader(lines)
        }

    eventually(
        rows,
        {("east", "PyTorchJob", "ada", "speech"): pod.held(), ("east", "StatefulSet", "", ""): lab.held()},
    )


def test_sums_that_were_deleted_begin_again_with_the_pages_of_the_ring(team):
    now = int(time.time())
    book = past.book_until(now - 60, "east")
    for config_map in book.config_maps("ledger")[1:]:
        team.api.create(f"/api/v1/namespaces/{team.namespace}/configmaps", config_map)
    # The months of this ledger of 0.3 are archived at once.
    team.api.create(
        f"/api/v1/namespaces/{team.namespace}/configmaps", LEDGER_OF_0_3 | {"metadata": {"name": "ledger"}}
    )
    team.start()
    wait_for(lambda: team.api.exists(f"{team.ledger}-statements"), "the sums")
    team.api.delete(f"{team.ledger}-usage-00")
    month = month_of(month_of(now) - 1)
    flags = (f"--kubeconfig={team.plane.kubeconfig()}", *team.flags[1:], "-ojson")
    bill = command("report", time.strftime("--month=%Y-%m", time.gmtime(month)), *flags).stdout
    assert json.loads(bill)["totals"][0]["hours"] == pytest.approx(
        book.months[month].sums.total() / 3600, abs=0.0001
    )


def test_bad_ranges_are_refused_before_anything_is_read():
    for flags, message in (
        (("--from=2027-02-01", "--to=2027-01-31"), "the range is backwards"),
        (("--from=2027-02-30",), "is not a day"),
        (("--from=2027-02-01", "--month=2027-02"), "cannot be combined"),
    ):
        result = command("report", "absent.yaml", *flags, text=True)
        assert (result.returncode, result.stdout) == (2, "")
        assert message in result.stderr


def test_the_export_may_only_read_the_book():
    values = {"export": {"destination": "bills:bucket"}, "usageConfigMaps": 2}
    [cron] = rendered("CronJob", **values)
    account = cron["spec"]["jobTemplate"]["spec"]["template"]["spec"]["serviceAccountName"]
    [role] = [one for one in rendered("Role", **values) if one["metadata"]["name"] == account]
    [rule] = role["rules"]
    assert rule["verbs"] == ["get"]
    assert [name.removeprefix("training-job-exporter") for name in rule["resourceNames"]] == [
        "",
        "-statements",
        "-usage-00",
        "-usage-01",
    ]
    assert not rendered("CronJob")
