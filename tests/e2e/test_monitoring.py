"""From the cluster through a real Prometheus, to Alertmanager's webhook."""

import json
import re
import signal
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from testbed.monitoring import Alertmanager, Prometheus, VictoriaMetrics, write_rules
from testbed.processes import unused_port, wait_for
from tests.e2e.team import eventually


@pytest.fixture
def webhook():
    """Its `alerts` are those that it has been sent."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            sent = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            server.alerts += [alert | {"receiver": sent["receiver"]} for alert in sent["alerts"]]
            self.send_response(200)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.alerts = []
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def test_failing_jobs_alert_and_replacing_the_exporter_does_not(team, tmp_path, webhook, request):
    # History to adopt: these fail before the shortened window in which a series counts as new.
    for number in range(8):
        team.job(f"old-{number}").fail()
    time.sleep(3)
    ports = [unused_port(), unused_port()]
    first = team.start("--leader-elect", port=ports[0])
    eventually(lambda: first.scrape().sum("training_jobs_failure_causes_total"), 8)
    manager = Alertmanager(tmp_path, f"http://127.0.0.1:{webhook.server_port}", team.namespace)
    request.addfinalizer(manager.stop)
    short = {"for: 5m": "for: 2s", "time() - 3600": "time() - 2", "[1h]": "[2m]"}
    prometheus = Prometheus(tmp_path, ports, short, manager)
    request.addfinalizer(prometheus.stop)

    def failures_seen():
        return [
            float(one["value"][1]) for one in prometheus.query("job_namespace:training_jobs_failed:rise1h")
        ]

    def pages():
        return [alert for alert in webhook.alerts if alert["labels"]["alertname"].startswith("TrainingJob")]

    eventually(failures_seen, [0])
    team.start("--leader-elect", port=ports[1])
    first.stop(signal.SIGTERM)
    wait_for(
        lambda: prometheus.query(
            f'training_exporter_leader{{pod="pod-{ports[1]}"}} == 1 and on () training_jobs_failed_total'
        ),
        "the new pod",
    )
    eventually(failures_seen, [0], stays=6)
    assert pages() == []

    team.job("good").succeed()
    for number in range(5):
        team.job(f"new-{number}").fail("DeadlineExceeded")
    page = wait_for(pages, "a page")[0]
    assert page["labels"] == {
        "alertname": "TrainingJobFailureRateHigh",
        "job_namespace": team.namespace,
        "namespace": team.namespace,
        "severity": "warning",
    }
    assert page["receiver"] == "team"
    assert {one["receiver"] for one in webhook.alerts if "job_namespace" not in one["labels"]} == {"others"}
    assert page["annotations"]["summary"].startswith("83.33% of the training jobs")
    assert re.fullmatch(
        r"5 training jobs failed in the last hour. The leading cause is deadline, with 5. "
        rf"Latest: (new-.), new-., new-.. To see why, run: kubectl training explain -n {team.namespace} \1",
        page["annotations"]["description"],
    )
    assert failures_seen() == [5]


def test_increase_holds_across_a_change_of_leader(team, tmp_path, request):
    team.job("good").succeed()
    ports = [unused_port(), unused_port()]
    first = team.start("--leader-elect", "--operator-metric-names", port=ports[0])
    team.expect(created=1, successful=1)
    prometheus = Prometheus(tmp_path, ports)
    request.addfinalizer(prometheus.stop)
    wait_for(lambda: prometheus.query("training_jobs_failed_total == 0"), "a scrape")
    first.stop(signal.SIGTERM)
    for number in range(6):
        team.job(f"bad-{number}").fail()
    team.start("--leader-elect", "--operator-metric-names", port=ports[1])
    wait_for(lambda: prometheus.query("training_jobs_failed_total == 6"), "the new leader")

    for name in ("training_jobs_failed_total", "training_operator_jobs_failed_total"):
        [series] = prometheus.query(f"{name}[1h]")
        assert (series["metric"]["instance"], "pod" in series["metric"]) == ("training-job-exporter", False)
        # Over just the samples that there are, so that nothing is extrapolated.
        began, ended = series["values"][0][0], series["values"][-1][0]
        [rise] = prometheus.query(f"increase({name}[{round(1000 * (ended - began)) + 1}ms] @ {ended})")
        assert float(rise["value"][1]) == pytest.approx(6, abs=0.01)
    own = prometheus.query("last_over_time(training_exporter_leader[1h])")
    assert {(one["metric"]["instance"], one["metric"]["pod"]) for one in own} == {
        (f"127.0.0.1:{port}", f"pod-{port}") for port in ports
    }


def test_on_victoriametrics_failures_page_and_rises_are_exact(team, tmp_path, webhook, request):
    team.job("good").succeed()
    job = team.job("long", roles={"Master": 1}, gpus=1).run()
    manager = Alertmanager(tmp_path, f"http://127.0.0.1:{webhook.server_port}", team.namespace)
    request.addfinalizer(manager.stop)
    backend = VictoriaMetrics(tmp_path, team.start().port)
    request.addfinalizer(backend.stop)
    # A result takes some seconds to be stored and found, which must be less than the interval.
    short = {"interval: 1m": "interval: 10s", "for: 5m": "for: 0s", "[13m:1m]) >= 10": "[13m:10s]) >= 1"}
    vmalert = backend.vmalert(write_rules(tmp_path, short), manager)
    request.addfinalizer(vmalert.stop)
    vmalert.wait_for(lambda: backend.query("job_namespace_framework:training_jobs:rise"), "the first rise")

    pod = job.pod("Master").running()
    large = team.job("large", roles={"Master": 1}, gpus=64).run()
    crashing = large.pod("Master").crash_looping(restarts=9)
    for number in range(20):
        team.job(f"bad-{number}").fail()
    time.sleep(3)
    pod.exited(0)
    job.succeed()

    def sent():
        return {one["labels"]["alertname"]: one for one in webhook.alerts if one["receiver"] == "team"}

    eventually(lambda: sorted(sent()), ["TrainingJobFailureRateHigh", "TrainingLargeJobStuck"])
    assert "crash_looping (Error)" in sent()["TrainingLargeJobStuck"]["annotations"]["summary"]
    eventually(
        lambda: " Latest: bad-" in sent()["TrainingJobFailureRateHigh"]["annotations"]["description"], True
    )
    assert "It holds 64 of nvidia.com/gpu" in sent()["TrainingLargeJobStuck"]["annotations"]["description"]
    crashing.exited(0)
    team.expect_value("training_jobs_accelerator_held_seconds_total", pod.held() + crashing.held())

    def total(series):
        return [float(one["value"][1]) for one in backend.query(f"sum(sum_over_time({series}[1h]))")]

    eventually(lambda: total('job_namespace_framework:training_jobs:rise{counter="failed"}'), [20], stays=12)
    eventually(
        lambda: total("job_namespace_queue:training_jobs_accelerator_held_seconds:rise"),
        [pod.held() + crashing.held()],
    )
