"""Usage rows from pods to the bill, on a real API server."""

import base64
import csv
import json
import time

import pytest
import yaml

from testbed.book import month_of, packed_uid
from testbed.demo import past
from testbed.processes import ROOT, wait_for
from testbed.workloads import notebook
from tests.e2e.chart import rendered
from tests.e2e.team import READ, STATE, command, eventually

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


def store(team, *config_maps):
    for config_map in config_maps:
        team.api.create(f"/api/v1/namespaces/{team.namespace}/configmaps", config_map)


def report(team, *arguments):
    flags = (f"--kubeconfig={team.plane.kubeconfig()}", *team.flags[1:])
    return command("report", *arguments, *flags, "-ojson", text=True)


def stored_sums(team):
    return base64.b64decode(team.api.get(f"{team.ledger}-statements")["binaryData"]["statements"])


def expect_last_month_in_the_sums(team, book):
    """The ring is deleted first, so that only the sums can have it."""
    team.api.delete(f"{team.ledger}-usage-00")
    month = month_of(month_of(int(time.time())) - 1)
    bill = json.loads(report(team, time.strftime("--month=%Y-%m", time.gmtime(month))).stdout)
    assert bill["totals"][0]["hours"] == pytest.approx(book.months[month].sums.total() / 3600, abs=0.0001)


@pytest.mark.parametrize("ledger", [[], [LEDGER_OF_0_3 | {"metadata": {"name": "ledger"}}]])
def test_sums_that_were_deleted_begin_again_with_the_pages_and_the_id_of_the_ring(team, ledger):
    book = past.book_until(int(time.time()) - 60, "east")
    store(team, *book.config_maps("ledger")[1:], *ledger)
    team.start()
    wait_for(lambda: team.api.exists(f"{team.ledger}-statements"), "the sums")
    assert packed_uid(book.id) in stored_sums(team)
    expect_last_month_in_the_sums(team, book)


def test_sums_from_a_backup_get_the_later_pages_of_the_ring(team):
    book = past.book_until(int(time.time()) - 60, "east")
    sums, *ring = book.config_maps("ledger")
    backup = book.volume([book.sums(book.months[min(book.months)])])
    store(team, sums | {"binaryData": {"statements": base64.b64encode(backup).decode()}}, *ring)
    team.start()
    wait_for(lambda: stored_sums(team) != backup, "the later pages")
    expect_last_month_in_the_sums(team, book)


def test_a_selector_takes_a_cost_label_in_either_spelling_and_refuses_another_key(team):
    store(team, *past.book_until(1_794_000_000, "east").config_maps("ledger"))
    by_key, by_name, mistyped = (
        report(team, "--month=2026-10", "-l", f"{key}=nlp") for key in ("team", "label_team", "tema")
    )
    assert json.loads(by_key.stdout)["rows"] == json.loads(by_name.stdout)["rows"] != []
    assert (mistyped.returncode, '"tema" is not a cost label' in mistyped.stderr) == (2, True)


def test_a_bill_says_so_if_the_labels_of_namespaces_could_not_be_read(team):
    team.grant("read", READ)
    team.grant("state", STATE)
    team.start("--cost-labels=team", kubeconfig=team.plane.kubeconfig({"token": team.account()}))
    notebook(team.api, team.namespace, "lab", gpus=1)
    wait_for(lambda: "the exporter could not read Namespaces" in report(team).stdout, "the note")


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
