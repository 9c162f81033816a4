"""--web.auth=kubernetes, with real TokenReviews and SubjectAccessReviews."""

import re
import time

import pytest

from testbed.api import Api, ApiError
from testbed.exporter import Scrape
from testbed.processes import wait_for
from tests.e2e.team import RBAC, eventually


def allow(team, account, *paths):
    name = f"{team.namespace}-{account}"
    subject = {"kind": "ServiceAccount", "name": account, "namespace": team.namespace}
    team.api.create(
        f"{RBAC}/clusterroles",
        {"metadata": {"name": name}, "rules": [{"nonResourceURLs": paths, "verbs": ["get"]}]},
    )
    binding = {
        "metadata": {"name": name},
        "roleRef": {"kind": "ClusterRole", "name": name},
        "subjects": [subject],
    }
    team.api.create(f"{RBAC}/clusterrolebindings", binding)


def status(team, token, path="/metrics"):
    return team.exporter.get(path, Authorization=f"Bearer {token}").status


def test_only_a_valid_token_with_the_right_gets_in_until_it_is_revoked(team):
    scraper, stranger = team.account("scraper"), team.account("stranger")
    allow(team, "scraper", "/metrics")
    team.start("--web.auth=kubernetes")
    assert [team.exporter.get(path).status for path in ("/healthz", "/readyz", "/metrics", "/")] == [
        200,
        200,
        401,
        401,
    ]
    assert team.exporter.get("/metrics").headers["WWW-Authenticate"] == "Bearer"
    assert [status(team, token) for token in ("made-up", stranger, scraper)] == [401, 403, 200]
    reader = team.account("reader")
    allow(team, "reader", "/")
    pages = {
        "/": 200,
        "/jobs": 200,
        "/nodes": 200,
        "/usage": 200,
        "/usage.csv": 200,
        "/jobs/a/b": 404,
        "/nodes/a": 404,
        "/other": 404,
    }
    for path, opened in pages.items():
        assert (team.exporter.get(path).status, status(team, scraper, path), status(team, reader, path)) == (
            401,
            403,
            opened,
        )
    team.api.delete(f"/api/v1/namespaces/{team.namespace}/serviceaccounts/scraper")
    eventually(lambda: status(team, scraper), 401)
    assert scraper not in team.exporter.log


def test_a_right_or_an_audience_of_its_own_opens_the_exporter_and_not_the_api_server(team):
    own, neighbour = team.account("own"), team.account("neighbour")
    for account, paths in {
        "own": f"/training-job-exporter/{team.namespace}/ledger/metrics",
        "neighbour": f"/training-job-exporter/{team.namespace}/other/metrics",
        "wide": "/metrics",
    }.items():
        allow(team, account, paths)
    team.account("wide")
    narrow, foreign, stranger = (
        team.plane.token_of(team.namespace, account, audience)
        for account, audience in (
            ("wide", "training-job-exporter"),
            ("wide", "vault"),
            ("neighbour", "training-job-exporter"),
        )
    )
    team.start("--web.auth=kubernetes")
    assert [status(team, token) for token in (own, narrow, neighbour, stranger, foreign)] == [
        200,
        200,
        403,
        403,
        401,
    ]
    assert status(team, own, "/") == 403
    for token, refusal in ((own, "403"), (narrow, "401")):
        with pytest.raises(ApiError, match=refusal):
            Api(team.plane.url, team.plane.authority.certificate, token).send("GET", "/metrics")


def test_a_flood_of_tokens_is_no_flood_of_reviews_and_without_the_api_server_only_the_trusted_get_in(
    lone_team,
):
    team = lone_team
    scraper, newcomer = team.account("scraper"), team.account("newcomer")
    for account in ("scraper", "newcomer"):
        allow(team, account, "/metrics")
    team.start("--web.auth=kubernetes")
    assert status(team, scraper) == 200

    began = time.monotonic()
    assert {status(team, f"made-up-{number}") for number in range(1000)} == {401, 429}
    assert status(team, scraper) == 200
    counts = re.findall(
        r'^apiserver_request_total\{.*resource="tokenreviews".* (\d+)$',
        team.api.send("GET", "/metrics").decode(),
        re.MULTILINE,
    )
    # An unknown token is reviewed for both audiences.
    assert 20 <= sum(map(int, counts)) <= 2 * (12 + 5 * (time.monotonic() - began))

    team.plane.servers["kube-apiserver"].stop()
    wait_for(lambda: status(team, newcomer) == 503, "a refusal")
    assert team.exporter.get("/healthz").status == 200
    team.expect_log("cannot check a token")
    # Until the verdict on the scraper's token has run out.
    time.sleep(31)
    answer = team.exporter.get("/metrics", Authorization=f"Bearer {scraper}")
    assert answer.status == 200
    assert (
        Scrape(answer.data.decode()).sum(
            "training_exporter_watch_status", kind="PyTorchJob", status="failing"
        )
        == 1
    )
    assert status(team, scraper, "/") == 503
