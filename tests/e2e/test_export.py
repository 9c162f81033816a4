"""The export, from the chart's CronJob to an S3 server and the manual's SQL."""

import itertools
import json
import os
import re
import time
import uuid

import duckdb
import pytest
import yaml

from testbed.book import DAY, ON_DEMAND, RUNNING, Book, Item, Rows, Workload, month_of
from testbed.demo import past
from testbed.processes import ROOT, Process, program, run, unused_port
from tests.e2e.chart import CHART, NAME, helm
from tests.e2e.team import command

MANUAL = (ROOT / "docs/cost.md").read_text()
# The manual's examples are of November 2026.
NOVEMBER = month_of(1_794_000_000)


def hours_by_team(*flags):
    done = command("report", "--month=2026-11", "--by=team", "--exit-code", "-ojson", *flags, text=True)
    assert done.returncode == 0, done.stderr
    return {row["team"]: row["hours"] for row in json.loads(done.stdout)["rows"]}


@pytest.fixture
def s3(tmp_path):
    """What a Secret would hold for a server with the bucket `my-bucket`."""
    (tmp_path / "s3/my-bucket").mkdir(parents=True)
    address = f"127.0.0.1:{unused_port()}"
    flags = ("--config=", f"--cache-dir={tmp_path}", f"--addr={address}", "--auth-key=exporter,not-a-secret")
    server = Process([program("rclone"), "serve", "s3", *flags, tmp_path / "s3"], tmp_path / "s3.log")
    server.wait_for(lambda: address in server.log, "the S3 server")
    remote = {"TYPE": "s3", "PROVIDER": "Other", "ENDPOINT": f"http://{address}"}
    keys = {"ACCESS_KEY_ID": "exporter", "SECRET_ACCESS_KEY": "not-a-secret"}
    yield {f"RCLONE_CONFIG_BILLS_{key}": value for key, value in (remote | keys).items()}
    server.stop()


def test_the_cronjob_uploads_rows_whose_sum_in_the_manuals_sql_is_the_bill(team, s3, tmp_path):
    [values] = map(yaml.safe_load, re.findall(r"```yaml\n(clusterName.*?)```", MANUAL, re.DOTALL))
    only = "--show-only=templates/export.yaml"
    objects = helm("template", NAME, CHART, f"--namespace={team.namespace}", only, values=values)
    run("kubectl", *team.plane.kubectl_flags(), "create", "--filename=-", input=objects)
    [cron] = (one for one in yaml.safe_load_all(objects) if one["kind"] == "CronJob")
    pod = cron["spec"]["jobTemplate"]["spec"]["template"]["spec"]
    [export], [upload] = pod["initContainers"], pod["containers"]
    token = team.plane.token_of(team.namespace, pod["serviceAccountName"])
    kubeconfig = f"--kubeconfig={team.plane.kubeconfig({'token': token})}"

    book = past.book_until(NOVEMBER + 32 * DAY, "east")
    for config_map in book.config_maps():
        team.api.create(f"/api/v1/namespaces/{team.namespace}/configmaps", config_map)
    team.start(f"--state-name={NAME}", "--cost-labels=team").stop()

    def run_the_pod():
        """Returns when each file of the bucket was last written."""
        volume = tmp_path / f"volume-{time.monotonic_ns()}"

        def arguments(container):
            return [re.sub("/export$", str(volume), one) for one in container["args"]]

        done = command(*arguments(export), kubeconfig, text=True)
        assert (done.returncode, done.stderr) == (0, "")
        run(*upload["command"], *arguments(upload), env=s3 | {"PATH": os.environ["PATH"]})
        return {file: file.stat().st_ctime_ns for file in (tmp_path / "s3").rglob("*") if file.is_file()}

    uploaded = run_the_pod()
    assert run_the_pod() == uploaded
    folder = tmp_path / "s3/my-bucket/gpu"

    truth = dict.fromkeys(("nlp", "perception"), 0)
    for item, seconds in book.months[NOVEMBER].sums.items():
        truth[item.team] += seconds / 3600
    expected = pytest.approx(truth, abs=0.0001)
    assert hours_by_team(kubeconfig, f"--state-namespace={team.namespace}") == expected
    assert hours_by_team(folder) == expected
    [sql] = re.findall(r"```sql\n(-- DuckDB.*?)```", MANUAL, re.DOTALL)
    rows = duckdb.sql(sql.replace("DIR", str(folder))).fetchall()
    assert {label: hours for label, _, hours in rows} == expected


def test_a_book_that_was_restored_adds_no_second_rows_for_a_day_to_a_folder(tmp_path):
    item = Item("vision", "PyTorchJob", "", "perception", "H100", ON_DEMAND, RUNNING, "", "ada")
    job, book_id, folder = Workload(uuid.uuid4(), "PyTorchJob", "job"), uuid.uuid4(), tmp_path / "export"

    def export(*ends, with_pages=True):
        """A page up to each of these hours of November, in which one GPU is held."""
        book = Book("east")
        book.id = book_id
        for began, until in itertools.pairwise(NOVEMBER + 3600 * hour for hour in (0, *ends)):
            book.keep(book.page(began, until, Rows([(item, job, until - began)]), {}))
        (tmp_path / "backup").write_text(
            json.dumps({"items": book.config_maps()[: None if with_pages else 1]})
        )
        return command("report", f"--export={folder}", tmp_path / "backup", text=True).stderr

    assert export(10, 24) == ""
    assert "a page of 2026-11-01 is left out" in export(12, 24, 48)
    [(seconds,)] = duckdb.sql(f"SELECT sum(seconds) FROM read_json('{folder}/usage/*/*/*.gz')").fetchall()
    bill = json.loads(command("report", "--month=2026-11", "-ojson", folder).stdout)
    assert (seconds / 3600, bill["totals"][0]["hours"]) == (48, 48)
    export(12, 24, 48, 72, with_pages=False)
    assert (
        json.loads(command("report", "--month=2026-11", "-ojson", folder).stdout)["totals"][0]["hours"] == 72
    )
