"""The chart and the plain manifests, on a real API server. No pod runs, so the test plays the kubelet."""

import json
import re
import shlex
import signal
import time
from pathlib import Path

import pytest
import urllib3
import yaml

from testbed import kinds
from testbed.api import Api, ApiError
from testbed.monitoring import RULES, Prometheus, metric_relabel_configs
from testbed.nodes import H100, Node
from testbed.other_workloads import OTHER_KINDS
from testbed.processes import ROOT, program, run, wait_for
from tests.e2e.chart import CHART, DASHBOARDS, MONITORING, NAME, helm, rendered, run_deployment
from tests.e2e.team import RBAC, command, eventually

RESTRICTED = {"pod-security.kubernetes.io/enforce": "restricted"}
EVERY_OPTION = {
    "replicaCount": 2,
    "jobLabels": ["team"],
    "operatorMetricNames": True,
    "kinds": ["all"],
    "costLabels": ["team"],
    "accelerators": ["example.com/chip"],
    "podMetrics": True,
    "commonLabels": {"owner": "ml"},
    "extraEnv": [{"name": "HTTPS_PROXY", "value": "proxy:3128"}],
    "extraVolumes": [{"name": "scratch", "emptyDir": {}}],
    "extraVolumeMounts": [{"name": "scratch", "mountPath": "/scratch"}],
    "topologySpreadConstraints": [
        {"maxSkew": 1, "topologyKey": "zone", "whenUnsatisfiable": "ScheduleAnyway"}
    ],
    "service": {"port": 80, "annotations": {"a": "b"}},
    "serviceAccount": {"annotations": {"a": "b"}},
    "nodeSelector": {"pool": "system"},
    "tolerations": [{"operator": "Exists"}],
    **{part: {"enabled": True} for part in ("dashboards", "networkPolicy")},
    **{
        part: {"enabled": True, "labels": {"release": "stack"}}
        for part in ("serviceMonitor", "prometheusRule")
    },
}


def test_the_ledger_survives_install_upgrade_and_uninstall(lone_team):
    team = lone_team
    kinds.install(team.api, *kinds.USUAL[1:], kinds.PADDLE, kinds.JAX, kinds.MXNET, *MONITORING)
    own = team.plane.new_namespace("exporter", labels=RESTRICTED)
    target = (f"--kubeconfig={team.plane.kubeconfig()}", f"--namespace={own}")
    ledger = f"/api/v1/namespaces/{own}/configmaps/{NAME}"

    helm("install", NAME, CHART, *target)
    account = run_deployment(team, own)
    job = team.job("one").succeed()
    job.delete()
    team.expect(created=1, successful=1, deleted=1)
    for forbidden in (
        lambda: account.create(f"/api/v1/namespaces/{own}/configmaps", {"metadata": {"name": "other"}}),
        lambda: account.get(f"/api/v1/namespaces/{own}/secrets"),
        lambda: account.delete(job.path),
        lambda: account.delete(ledger),
    ):
        with pytest.raises(ApiError, match="403"):
            forbidden()
    team.exporter.stop(signal.SIGTERM)

    helm("upgrade", NAME, CHART, *target, values=EVERY_OPTION | {"namespaces": [team.namespace]})
    roles = [role["metadata"]["name"] for role in team.api.get(f"{RBAC}/clusterroles")["items"]]
    assert [name.split("-")[-1] for name in roles if NAME in name] == ["nodes", "reviews", "scraper"]
    assert team.api.exists(f"/apis/policy/v1/namespaces/{own}/poddisruptionbudgets/{NAME}")
    for kind in MONITORING:
        assert team.api.get(f"{kind.collection(own)}/{NAME}")["metadata"]["labels"]["release"] == "stack"
    run_deployment(team, own)
    team.job("two")
    team.expect(created=2, successful=1, deleted=1)
    team.exporter.stop(signal.SIGTERM)

    before = team.api.get(ledger)
    helm("uninstall", NAME, *target)
    assert team.api.get(ledger) == before
    helm("install", NAME, CHART, *target, values={"tls": {"secretName": "certificate"}})
    helm("upgrade", NAME, CHART, *target, "--reset-values")
    run_deployment(team, own)
    team.expect(created=2, successful=1, deleted=1)


@pytest.mark.parametrize("overlay", ["", "prometheus-operator"])
def test_the_plain_manifests_install_and_leave_the_ledger(lone_team, overlay):
    team = lone_team
    kinds.install(team.api, *MONITORING)
    target = (*team.plane.kubectl_flags(), "-k", ROOT / "deploy/manifests" / overlay)
    run("kubectl", "apply", "--warnings-as-errors", *target)
    for kind in MONITORING:
        found = team.api.get(kind.collection(NAME))["items"]
        assert [one["metadata"]["labels"]["release"] for one in found] == ["kube-prometheus-stack"] * bool(
            overlay
        )
    team.job("one")
    run_deployment(team, NAME)
    team.expect(created=1)
    run("kubectl", "delete", *target, f"--selector=app.kubernetes.io/name={NAME}")
    assert not team.api.exists(f"/apis/apps/v1/namespaces/{NAME}/deployments/{NAME}")
    assert team.api.get(f"/api/v1/namespaces/{NAME}")["status"]["phase"] == "Active"
    assert team.api.exists(f"/api/v1/namespaces/{NAME}/configmaps/{NAME}")


def test_by_default_the_chart_has_the_rules_of_the_rules_file():
    [resource] = rendered("PrometheusRule", prometheusRule={"enabled": True})
    for rule in (rule for group in resource["spec"]["groups"] for rule in group["rules"] if "alert" in rule):
        if rule["labels"]["namespace"] == '{{ or $labels.namespace "own" }}':
            del rule["labels"]["namespace"]
    assert resource["spec"] == yaml.safe_load(RULES.read_text())


def test_thresholds_and_routing_are_settable(tmp_path):
    values = {
        "enabled": True,
        "failureRate": {"minFailures": 17, "ratio": 0.5, "for": "7m"},
        "stuck": {"minutes": 90, "accelerators": 64},
        "largeJob": {"accelerators": 512, "minutes": 6, "startMinutes": 60},
        "hung": {"minutes": 45},
        "waiting": {"hours": 72},
        "failingEverywhere": {"namespaces": 5, "minFailures": 40},
        "alertLabels": {"team": "ml"},
        "runbookUrl": "https://example.com/runbook",
        "disabled": ["TrainingExporterLedgerNew"],
        "grafanaUrl": "https://example.com/grafana/",
        "alerts": {
            "TrainingNodeSuspect": {
                "severity": "critical",
                "labels": {"team": "hardware"},
                "annotations": {"a": "b"},
            }
        },
    }
    [resource] = rendered("PrometheusRule", prometheusRule=values)
    (tmp_path / "rules.yaml").write_text(yaml.safe_dump(resource["spec"]))
    run("promtool", "check", "rules", tmp_path / "rules.yaml")
    rules = {
        rule.get("alert") or rule["record"]: rule
        for group in resource["spec"]["groups"]
        for rule in group["rules"]
    }
    rate = rules["TrainingJobFailureRateHigh"]
    assert ("(0.5 * " in rate["expr"], "(17 * " in rate["expr"], rate["for"]) == (True, True, "7m")
    assert rate["labels"] == {
        "severity": "warning",
        "team": "ml",
        "namespace": "{{ $labels.job_namespace }}",
    }
    assert rate["annotations"]["runbook_url"] == "https://example.com/runbook#trainingjobfailureratehigh"
    assert all(
        part in rules["job_name:training_job_problem:lasting"]["expr"]
        for part in ("[120m]", "[120m:1m]", ">= 90")
    )
    assert ">= 64" in rules["TrainingJobsStuckHoldingAccelerators"]["expr"]
    for name, parts in {
        "TrainingLargeJobStuck": (">= 512", "[8m:1m]) >= 6", "[80m:1m]) >= 60"),
        "job_name:training_job_accelerators:hung": ("[45m]", "offset 45m"),
        "TrainingJobWaitingLong": ("> 72 * 3600",),
        "cluster:training_jobs_failed:widespread_ratio1h": ("/ 2 >= 5", ">= 40"),
    }.items():
        assert all(part in rules[name]["expr"] for part in parts)
    assert "TrainingExporterLedgerNew" not in rules
    assert rate["annotations"]["dashboard_url"].startswith(
        "https://example.com/grafana/d/training-jobs-overview?"
    )
    assert (
        rules["TrainingNodeSuspect"]["labels"].items() >= {"severity": "critical", "team": "hardware"}.items()
    )
    assert rules["TrainingNodeSuspect"]["annotations"]["a"] == "b"


def test_tls_reaches_the_probes_and_the_service_monitor():
    values = {"tls": {"secretName": "certificate"}, "serviceMonitor": {"enabled": True}}
    [container] = rendered("Deployment", **values)[0]["spec"]["template"]["spec"]["containers"]
    assert {container[probe]["httpGet"]["scheme"] for probe in ("livenessProbe", "readinessProbe")} == {
        "HTTPS"
    }
    assert f"--web.tls-key-file={container['volumeMounts'][0]['mountPath']}/tls.key" in container["args"]
    [endpoint] = rendered("ServiceMonitor", **values)[0]["spec"]["endpoints"]
    assert (endpoint["scheme"], endpoint["tlsConfig"]["serverName"]) == ("https", f"{NAME}.own.svc")


def test_the_sidecar_gets_the_dashboards():
    [config_map] = rendered("ConfigMap", dashboards={"enabled": True})
    assert {name: json.loads(text) for name, text in config_map["data"].items()} == {
        f"training-jobs-{name}.json": board for name, board in DASHBOARDS.items()
    }
    # What `kubectl apply` keeps in an annotation.
    assert len(json.dumps(config_map)) < 256 * 1024


@pytest.mark.parametrize(
    ("part", "kind"),
    [("serviceMonitor", "ServiceMonitor"), ("prometheusRule", "PrometheusRule"), ("dashboards", "ConfigMap")],
)
def test_what_is_turned_off_stays_off_beside_the_stack(part, kind):
    def kinds_of(**values):
        text = helm("template", NAME, CHART, values={"kubePrometheusStack": "stack", **values})
        return {one["kind"] for one in yaml.safe_load_all(text) if one}

    scrapers_token = {"Secret"} if part == "serviceMonitor" else set()
    assert kinds_of() - kinds_of(**{part: {"enabled": False}}) == {kind} | scrapers_token


def test_the_manual_scrapes_as_the_chart_does():
    written = re.search(r"```yaml\n(rule_files.*?)```", (ROOT / "docs/install.md").read_text(), re.DOTALL)[1]
    [job] = yaml.safe_load(written)["scrape_configs"]
    assert [
        {"action": "replace"} | rule for rule in job["metric_relabel_configs"]
    ] == metric_relabel_configs()


def test_the_counters_alone_are_exact_under_their_own_rights(lone_team):
    team = lone_team
    kinds.install(team.api, *MONITORING)
    written = re.search(r"^helm (install.*?[^\\])$", (ROOT / "docs/quickstart.md").read_text(), re.M | re.S)[
        1
    ]
    words = shlex.split(written.replace("\\\n", "").replace("$IMAGE", "exporter"))
    run("helm", *words, f"--kubeconfig={team.plane.kubeconfig()}", cwd=ROOT)
    account = run_deployment(team, NAME)
    team.job("good").run().succeed().delete()
    team.job("again").run().become("Restarting").run()
    team.job("late").run().fail("DeadlineExceeded")
    team.expect(created=3, successful=1, failed=1, deleted=1, restarted=1)
    team.exporter.stop(signal.SIGTERM)
    team.job("brief").fail().delete()
    run_deployment(team, NAME)
    team.expect(created=4, successful=1, failed=2, deleted=2, restarted=1)
    team.expect_value("training_jobs_consecutive_failures", 2)
    eventually(lambda: len(team.exporter.scrape().series("training_job_incident_timestamp_seconds")), 2)
    assert team.own("api_requests_total", code="403") is None
    for path in ("pods", "nodes", "events", f"namespaces/{team.namespace}/configmaps/training-job-history"):
        with pytest.raises(ApiError, match="403"):
            account.get(f"/api/v1/{path}")

    [board] = team.api.get(f"/api/v1/namespaces/{NAME}/configmaps/{NAME}-dashboards")["data"].values()
    assert (json.loads(board)["uid"], "/d/" in board) == ("training-jobs-overview", False)
    groups = team.api.get(f"{MONITORING[1].collection(NAME)}/{NAME}")["spec"]["groups"]
    assert [rule["alert"] for rule in groups[0]["rules"] if "alert" in rule] == [
        "TrainingJobFailureRateHigh",
        "TrainingJobsKeepFailing",
        "TrainingJobsFailingEverywhere",
    ]
    assert "--history" not in json.dumps(groups)


@pytest.mark.parametrize(
    ("values", "culprit"),
    [
        ({"replicas": 2}, "replicas"),
        ({"image": {}}, "image.repository is not set"),
        ({"image": {"repository": "a", "digest": "latest"}}, "digest"),
        ({"commitInterval": "5"}, "commitInterval"),
        ({"kinds": ["spark"]}, "kinds"),
        ({"rbac": {"billingSubjects": [{"name": "finance"}]}}, "billingSubjects"),
        (
            {"tls": {"secretName": "tls"}, "serviceMonitor": {"enabled": True, "namespace": "monitoring"}},
            "no ca.crt could be copied from the Secret own/tls",
        ),
        ({"prometheusRule": {"enabled": True, "alerts": {"Typo": {}}}}, "Typo"),
        ({"prometheusRule": {"failureRate": {"ratio": 25}}}, "ratio"),
        ({"prometheusRule": {"failureRate": {"namespaces": {"a|b": {"ratio": 0.5}}}}}, "a.b"),
        ({"prometheusRule": {"failureRate": {"namespaces": {"a": {"ration": 0.5}}}}}, "ration"),
        ({"prometheusRule": {"failureRate": {"namespaces": {"a": {"ratio": 60}}}}}, "ratio"),
        ({"prometheusRule": {"enabled": True, "keepFailing": None}}, "keepFailing.failures is not set"),
        ({"dashboards": {"include": ["costs"]}}, "include"),
        ({"prometheusRule": {"enabled": True, "disabled": ["Typo"]}}, "Typo"),
    ],
)
def test_a_wrong_value_is_refused_by_name(values, culprit):
    with pytest.raises(RuntimeError, match=culprit):
        rendered("Deployment", **values)


def test_every_object_has_the_common_labels_and_goes_where_it_is_told():
    values = EVERY_OPTION | {"extraContainers": [{"name": "proxy", "image": "proxy:1"}]}
    scraping = {
        "scrapeTimeout": "9s",
        "relabelings": [{"action": "keep"}],
        "metricRelabelings": [{"action": "drop"}],
    }
    values["serviceMonitor"] = {"enabled": True, "namespace": "monitoring", **scraping}
    values["prometheusRule"] = {"enabled": True, "namespace": "monitoring"}
    objects = list(
        filter(None, yaml.safe_load_all(helm("template", NAME, CHART, "--namespace=own", values=values)))
    )
    assert [one["kind"] for one in objects if one["metadata"]["labels"].get("owner") != "ml"] == []
    by_kind = {one["kind"]: one for one in objects}
    assert {by_kind[kind]["metadata"]["namespace"] for kind in ("ServiceMonitor", "PrometheusRule")} == {
        "monitoring"
    }
    assert by_kind["ServiceMonitor"]["spec"]["namespaceSelector"] == {"matchNames": ["own"]}
    [endpoint] = by_kind["ServiceMonitor"]["spec"]["endpoints"]
    del endpoint["metricRelabelings"][: len(metric_relabel_configs())]
    assert scraping.items() <= endpoint.items()
    exporter, proxy = by_kind["Deployment"]["spec"]["template"]["spec"]["containers"]
    assert (exporter["env"][3:], exporter["volumeMounts"][:-1], proxy["name"]) == (
        values["extraEnv"],
        values["extraVolumeMounts"],
        "proxy",
    )


def test_a_kind_gets_just_its_rights_and_evidence_can_be_left_out():
    evidence = dict.fromkeys(("events", "jobs", "workloads", "podGroups", "resourceClaims", "nodes"), False)
    rbac = {"evidence": evidence, "aggregateToView": False}
    [role] = rendered("ClusterRole", kinds=["ray"], history=False, auth={"mode": "none"}, rbac=rbac)
    assert [(*rule["resources"], *rule.get("resourceNames", [])) for rule in role["rules"]] == [
        ("rayjobs",),
        ("rayclusters",),
        ("pods",),
        ("namespaces",),
        ("namespaces", "kube-system"),
        ("customresourcedefinitions", "rayjobs.ray.io"),
    ]


def test_each_kind_is_counted_under_the_charts_own_account(lone_team):
    team = lone_team
    kinds.install(team.api, *kinds.USUAL[1:])
    own = team.plane.new_namespace("exporter")
    target = (f"--kubeconfig={team.plane.kubeconfig()}", f"--namespace={own}")
    notes = helm("install", NAME, CHART, *target, values={"kinds": list(OTHER_KINDS)})
    assert "Nothing scrapes the exporter" in notes
    assert "No alert" in notes
    for name, make in OTHER_KINDS.items():
        for pod in make(team.api, team.namespace, name, 1).pods:
            pod.running()
    account = run_deployment(team, own)
    team.expect(created=4)
    team.expect_value("training_job_accelerators", 8)
    with pytest.raises(ApiError, match="403"):
        account.get(kinds.PYTORCH.collection(team.namespace))


def test_the_readmes_install_is_closed_scraped_and_has_its_alerts(lone_team, tmp_path, request):
    team = lone_team
    kinds.install(team.api, *MONITORING)
    written = re.search(
        r"^helm (install.*?[^\\])$", (ROOT / "README.md").read_text(), re.MULTILINE | re.DOTALL
    )[1]
    words = shlex.split(written.replace("\\\n", "").replace("REGISTRY", "registry.example"))
    notes = run("helm", *words, f"--kubeconfig={team.plane.kubeconfig()}", cwd=ROOT)
    assert "Nothing scrapes" not in notes
    run_deployment(team, NAME)
    team.job("one")
    team.expect(created=1)
    monitor, rule = (team.api.get(f"{kind.collection(NAME)}/{NAME}") for kind in MONITORING)
    assert {one["metadata"]["labels"]["release"] for one in (monitor, rule)} == {"kube-prometheus-stack"}

    # The test plays the token controller and the Prometheus operator.
    [endpoint] = monitor["spec"]["endpoints"]
    secret = team.api.get(
        f"/api/v1/namespaces/{NAME}/secrets/{endpoint['authorization']['credentials']['name']}"
    )
    token = team.plane.token_of(NAME, secret["metadata"]["annotations"]["kubernetes.io/service-account.name"])
    scraping = {
        "scheme": endpoint["scheme"],
        "authorization": {"credentials": token},
        "tls_config": {"insecure_skip_verify": endpoint["tlsConfig"]["insecureSkipVerify"]},
        "relabel_configs": [
            {"target_label": label, "replacement": NAME} for label in ("namespace", "service")
        ],
    }
    prometheus = Prometheus(tmp_path, [team.exporter.port], scraping=scraping)
    request.addfinalizer(prometheus.stop)
    wait_for(lambda: prometheus.query("training_jobs_created_total == 1"), "a scrape")

    # The notes' command. The API server proxies to no loopback address, so the test does that part.
    team.api.create(
        f"/api/v1/namespaces/{team.namespace}/services",
        {
            "metadata": {"name": "prometheus-operated"},
            "spec": {"clusterIP": "None", "ports": [{"port": 9090}]},
        },
    )
    [path] = re.findall(r"^  kubectl get --raw (.*)", notes, re.MULTILINE)
    env = {
        "KUBECONFIG": str(team.plane.kubeconfig()),
        "PATH": str(Path(program("kubectl")).parent),
        "HOME": str(tmp_path),
    }
    service, asked = run("bash", "-c", f"echo {path}", env=env).strip().split("/proxy")
    assert service == f"/api/v1/namespaces/{team.namespace}/services/prometheus-operated:9090"
    [up] = urllib3.request("GET", prometheus.url + asked).json()["data"]["result"]
    assert up["value"][1] == "1"

    def status(path, token=""):
        pool = urllib3.PoolManager(cert_reqs="CERT_NONE", retries=False)
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        with pytest.warns(urllib3.exceptions.InsecureRequestWarning):
            return pool.request(
                "GET", f"https://127.0.0.1:{team.exporter.port}{path}", headers=headers
            ).status

    assert [status("/metrics"), status("/"), status("/metrics", team.account()), status("/", token)] == [
        401,
        401,
        403,
        403,
    ]
    with pytest.raises(ApiError, match="403"):
        Api(team.plane.url, team.plane.authority.certificate, token).send("GET", "/metrics")
    [container] = team.api.get(f"/apis/apps/v1/namespaces/{NAME}/deployments/{NAME}")["spec"]["template"][
        "spec"
    ]["containers"]
    for probe in (container["livenessProbe"]["httpGet"], container["readinessProbe"]["httpGet"]):
        assert (probe["scheme"], status(probe["path"])) == ("HTTPS", 200)
    assert b"1 created" in team.exporter.get("/").data


def test_statements_and_history_are_kept_under_the_charts_rights_and_a_backup_has_both_maps(
    lone_team, tmp_path
):
    team = lone_team
    own = team.plane.new_namespace(NAME)
    kubeconfig = f"--kubeconfig={team.plane.kubeconfig()}"
    # It has a closed month, December 2025.
    run(
        "kubectl",
        *team.plane.kubectl_flags(),
        "create",
        "-n",
        own,
        "-f",
        ROOT / "tests/fixtures/ledger-format-3.yaml",
    )
    helm(
        "install",
        NAME,
        CHART,
        kubeconfig,
        f"--namespace={own}",
        values={"costLabels": ["team"], "commitInterval": "1s"},
    )
    Node(team.api, "gpu-1", gpus=1000)
    run_deployment(team, own)
    job = team.job("one", roles={"Master": 1}, gpus=900, labels={"team": "speech"}).run()
    pod = job.pod("Master").running()
    time.sleep(3)
    pod.exited(0)
    job.succeed()
    team.expect_value("training_jobs_accelerator_held_seconds_total", pod.held())
    for path in (f"{own}/configmaps/{NAME}-statements", f"{team.namespace}/configmaps/training-job-history"):
        eventually(
            lambda path=path: (
                team.api.exists(f"/api/v1/namespaces/{path}")
                and "binaryData" in team.api.get(f"/api/v1/namespaces/{path}")
            ),
            True,
        )

    backup = run(
        "kubectl",
        *team.plane.kubectl_flags(),
        "get",
        "-n",
        own,
        "configmap",
        NAME,
        f"{NAME}-statements",
        "-oyaml",
    )
    (tmp_path / "backup").write_text(backup)
    prices = f"--prices={ROOT}/testbed/demo/prices.yaml"
    for source in (kubeconfig, tmp_path / "backup"):

        def rows(*month, source=source):
            return command(
                "report", source, "--by=label_team,model", prices, "-ocsv", *month, text=True
            ).stdout.splitlines()[1:]

        assert rows() == [f"speech,{H100},nvidia.com/gpu,{pod.held() / 3600:.4f},{pod.held() / 900:.2f}"]
        assert rows("--month=2025-12") == [f"speech,{H100},nvidia.com/gpu,30.0000,120.00"]
    assert (
        "There are statements of 2025-12"
        in command("report", kubeconfig, "--month=2024-01", text=True).stderr
    )


def test_an_image_by_digest_and_the_ways_to_open_the_default():
    def container(**values):
        return rendered("Deployment", **values)[0]["spec"]["template"]["spec"]["containers"][0]

    digest = "sha256:" + "a" * 64
    assert container(image={"repository": "exporter", "digest": digest})["image"] == f"exporter@{digest}"
    for values, flag in (
        ({"auth": {"mode": "none"}}, "--web.auth=none"),
        ({"tls": {"selfSigned": False}}, "--web.tls=off"),
    ):
        opened = container(**values)
        assert (flag in opened["args"], opened["readinessProbe"]["httpGet"]["scheme"]) == (True, "HTTP")


@pytest.mark.parametrize("release", ["0.1", "0.2", "0.3"])
def test_the_values_of_an_earlier_release_still_render(release):
    values = yaml.safe_load((ROOT / f"tests/fixtures/values-{release}.yaml").read_text())
    values["prometheusRule"]["enabled"] = values["serviceMonitor"]["enabled"] = True
    assert len(rendered("PrometheusRule", **values)) == 1


def test_prices_reach_the_pages_as_a_file_that_report_reads_too(tmp_path):
    prices = {"currency": "USD", "prices": [{"model": "H100", "hour": 4.25, "from": "2020-01"}]}
    [deployment], [config_map] = (rendered(kind, prices=prices) for kind in ("Deployment", "ConfigMap"))
    pod = deployment["spec"]["template"]["spec"]
    assert {"name": "prices", "configMap": {"name": config_map["metadata"]["name"]}} in pod["volumes"]
    assert "--prices=/prices/prices.yaml" in pod["containers"][0]["args"]
    (tmp_path / "prices.yaml").write_text(config_map["data"]["prices.yaml"])
    saved = ROOT / "tests/fixtures/statements-format-2.yaml"
    assert "(USD)" in command("report", saved, f"--prices={tmp_path}/prices.yaml", text=True).stdout
