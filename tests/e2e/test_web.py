"""The exporter's own routes, and clients that misbehave."""

import contextlib
import gzip
import shutil
import socket
import ssl

import pytest
import urllib3

from testbed.certificates import Authority
from testbed.exporter import Scrape
from testbed.processes import PATIENCE, wait_for
from tests.e2e.team import READ, STATE


def connect(exporter):
    return socket.create_connection(("127.0.0.1", exporter.port), timeout=30)


def exchange(exporter, request):
    with connect(exporter) as connection:
        connection.sendall(request)
        return connection.makefile("rb").read()


def test_a_long_scrape_is_whole_in_every_framing(team):
    # More than one page of a list, too.
    for number in range(520):
        team.job(f"job-{number}")
    exporter = team.start()
    compressed = exporter.pool.request(
        "GET", f"{exporter.url}/metrics?x=1", headers={"Accept-Encoding": "gzip"}, decode_content=False
    )
    assert compressed.headers["Transfer-Encoding"] == "chunked"
    old_style = exchange(exporter, b"GET /metrics HTTP/1.0\r\n\r\n").split(b"\r\n\r\n", 1)[1]
    for body in (exporter.get("/metrics").data, gzip.decompress(compressed.data), old_style):
        scrape = Scrape(body.decode())
        assert scrape.sum("training_job_state") == 520
        assert scrape.sum("process_start_time_seconds") > 0
    assert exchange(exporter, b"HEAD /metrics HTTP/1.1\r\nConnection: close\r\n\r\n").endswith(
        b"Connection: close\r\n\r\n"
    )
    assert b"520 created" in exporter.get("/").data


@pytest.mark.parametrize(
    ("request_bytes", "status"),
    [
        (b"GET /nothing HTTP/1.0\r\n\r\n", b"404"),
        (b"POST /metrics HTTP/1.0\r\n\r\n", b"405"),
        (b"\x16\x03\x01 not http\r\n\r\n", b"400"),
        (b"GET /metrics HTTP/1.1\r\nContent-Length: 99999999999\r\n\r\n", b"413"),
        (b"GET /metrics HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n", b"413"),
        (b"GET /metrics HTTP/1.1\r\nCookie: " + b"x" * 200_000 + b"\r\n\r\n", b"431"),
        (b"GET /healthz HTTP/1.0\r\nCookie: " + b"x" * 30_000 + b"\r\n\r\n", b"200"),
    ],
    ids=lambda value: value[:24].decode(),
)
def test_a_request_gets_a_clear_answer(team, request_bytes, status):
    assert exchange(team.start(), request_bytes).split()[1] == status


def test_gzip_is_used_only_when_it_is_accepted(team):
    exporter = team.start()

    def encoding(accepted):
        return exporter.get("/metrics", Accept_Encoding=accepted).headers.get("Content-Encoding")

    assert {encoding(header) for header in ("gzip", "br, GZip", "gzip;q=0.5, identity")} == {"gzip"}
    assert {encoding(header) for header in ("", "identity", "gzip;q=0", "gzip; q=0.000", "notgzip")} == {None}


def test_slow_and_idle_clients_stall_nothing_and_are_dropped(team):
    exporter = team.start("--leader-elect")
    with contextlib.ExitStack() as stack:
        clients = [stack.enter_context(connect(exporter)) for _ in range(300)]
        clients[-1].sendall(b"GET /metrics HTTP/1.1\r\nNever: finished")
        clients[-2].sendall(b"GET /metrics HTTP/1.1\r\n\r\n" * 2000)
        renewed = team.api.get(team.lease)["spec"]["renewTime"]
        team.job("one")
        team.expect(created=1)
        wait_for(lambda: team.api.get(team.lease)["spec"]["renewTime"] != renewed, "a renewal")
        assert exporter.scrape().sum("process_open_fds") < 300
        assert [clients[index].recv(1) for index in (0, -3, -1)] == [b""] * 3


def test_https_picks_up_a_renewed_certificate_and_survives_half_a_renewal_and_an_expired_one(team, tmp_path):
    authority = Authority(tmp_path)
    served, renewed = authority.issue("served", "/CN=first"), authority.issue("renewed", "/CN=second")
    exporter = team.launch(f"--web.tls-cert-file={served.certificate}", f"--web.tls-key-file={served.key}")
    exporter.url = exporter.url.replace("http:", "https:")
    exporter.pool = urllib3.PoolManager(ca_certs=str(authority.certificate), retries=False, timeout=PATIENCE)
    team.job("one")
    team.expect(created=1)

    def name():
        context = ssl.create_default_context(cafile=authority.certificate)
        with context.wrap_socket(connect(exporter), server_hostname="127.0.0.1") as connection:
            return connection.getpeercert()["subject"][0][0][1]

    shutil.copy(renewed.certificate, served.certificate)
    wait_for(lambda: name() == "first" and "keeping the earlier certificate" in exporter.log, "a complaint")
    shutil.copy(renewed.key, served.key)
    wait_for(lambda: name() == "second", "the new certificate")
    shutil.copy(authority.expired(renewed), served.certificate)
    wait_for(lambda: name() == "second" and "served.crt has expired" in exporter.log, "a complaint")
    assert name() == "second"


def test_a_query_that_makes_no_sense_names_its_cause_and_an_unknown_job_has_a_way_back(team):
    exporter = team.start()
    for path, code, cause in (
        ("/jobs?colour=red", 400, "takes no &quot;colour&quot;"),
        ("/jobs?state=sleepy", 400, "one of stuck, waiting"),
        ("/jobs?namespace=..%2Fsecrets", 400, "namespace: "),
        ("/jobs?page=0", 400, "from 1 to"),
        ("/nodes?sort=<b>", 400, "&lt;b&gt;"),
        ("/usage?from=yesterday", 400, "from: &quot;yesterday&quot; is not a day"),
        ("/usage.csv?from=2027-02-02&to=2027-02-01", 400, "backwards"),
        ("/usage?by=colour", 400, ">by: &quot;colour&quot; is not one of namespace"),
        ("/usage?to=--by", 400, ">to: &quot;--by&quot; is not a day"),
        (f"/jobs/{team.namespace}/00000000-0000-0000-0000-000000000000", 404, 'href="../../jobs"'),
        ("/nodes/nowhere", 404, 'href="../nodes"'),
    ):
        answer = exporter.get(path)
        assert (answer.status, cause in answer.data.decode()) == (code, True), path


def test_a_listener_on_loopback_answers_only_to_a_loopback_name(team):
    exporter = team.start()
    own = ("localhost:9000", "LOCALHOST", "127.0.0.1", "[::1]:9000")
    others = ("example.com", "localhost.example.com", "127.0.0.1.example.com", "example.com@localhost")
    assert [exporter.get("/metrics", Host=host).status for host in own + others] == [200] * 4 + [421] * 4


def test_broken_prices_and_a_forbidden_watch_are_named_and_stop_no_count(team, tmp_path):
    team.grant("state", STATE)
    team.grant("jobs", READ | {"resources": ["pytorchjobs"]})
    (tmp_path / "prices.yaml").write_text("prices: [{hour: dear}]")
    exporter = team.start(
        f"--prices={tmp_path}/prices.yaml", kubeconfig=team.plane.kubeconfig({"token": team.account()})
    )
    team.job("one")
    team.expect(created=1)
    assert "the prices cannot be read" in exporter.get("/usage").data.decode()
    assert exporter.get("/usage.csv").status == 503
    page = exporter.get("/").data.decode()
    assert ("cannot be watched" in page, "forbidden" in page, ">None.<" in page) == (True, True, False)
