"""The pages of a running exporter, in a browser, by the links that a person would follow."""

import csv
import io
import shlex
import time

from testbed import kinds
from testbed.browser import Browser
from testbed.demo import past
from testbed.nodes import H100, Node
from testbed.processes import ROOT, wait_for
from tests.e2e.team import command

HOSTILE = '<img src=x onerror="document.title=1"></td><script>document.title=2</script>' + "w" * 40
ENTER, TAB = "\ue007", "\ue004"
PRICES = f"--prices={ROOT}/testbed/demo/prices.yaml"


class Visitor(Browser):
    def text(self):
        """No page loads anything, runs anything or is wider than the window."""
        assert self.evaluate("document.querySelectorAll('img, script').length") == 0
        assert self.evaluate("performance.getEntriesByType('resource').length") == 0
        assert self.evaluate("document.documentElement.scrollWidth - innerWidth") == 0
        return self.evaluate("document.body.innerText")

    def column(self, number=1):
        cells = self.evaluate(
            f"[...document.querySelectorAll('td:nth-child({number})')].map(one => one.innerText)"
        )
        return [cell.split("\n")[0] for cell in cells]

    def pasted(self, team, *more):
        """Runs the page's last command."""
        words = shlex.split(self.evaluate("[...document.querySelectorAll('code')].pop().innerText"))
        assert words[:2] == ["kubectl", "training"]
        return command(*words[2:], f"--kubeconfig={team.plane.kubeconfig()}", *more, text=True).stdout


def stage(team):
    kinds.install(team.api, kinds.PODGROUP)
    Node(team.api, "gpu-1")
    Node(team.api, "gpu-2").report(XidCriticalError="True")
    for config_map in past.book_until(int(time.time()), "east").config_maps("ledger"):
        team.api.create(f"/api/v1/namespaces/{team.namespace}/configmaps", config_map)
    exporter = team.start("--history", PRICES, cluster_wide=True)
    for number in range(60):
        team.job(f"idle-{number:02}", container="misnamed")
    stuck = team.job("s" * 50, roles={"Master": 1, "Worker": 1}, gpus=1).run()
    stuck.pod("Master").running()
    stuck.pod("Worker").waiting(HOSTILE)
    queued = team.job("queued", gpus=1, runPolicy={"schedulingPolicy": {"queue": HOSTILE}})
    queued.child(kinds.PODGROUP).set_status(phase="Pending")
    dead = team.job("nightly", roles={"Master": 1}).run()
    dead.pod("Master").running().exited(113, message=HOSTILE).delete()
    dead.fail().delete()
    team.job("nightly", roles={"Master": 1}).run().pod("Master").running()
    left = team.job("left", roles={"Master": 1}, gpus=3).run()
    left.pod("Master").running()
    left.delete()
    wait_for(lambda: all(part in exporter.get("/").data for part in (b"exit 113", b">orphan<")), "the page")
    return exporter


def check_overview(visitor):
    text = visitor.text()
    in_order = [
        "65\ncreated",
        f"{H100} nvidia.com/gpu",
        "Of 16: 5 in jobs, 0 other, 8 down, 3 idle",
        "orphan left-master-0",
        "it runs with fewer replicas than it needs",
        "exit_code (exit 113)",
        "gpu-2",
        '<img src=x onerror="document.title=1">',
        "Hours held in",
    ]
    assert [part for part in in_order if part not in text] == [], text
    places = [text.index(part) for part in in_order]
    assert places == sorted(places)
    width = "document.querySelector('.bar {}').getBoundingClientRect().width".format
    assert round(16 * visitor.evaluate(f"{width('rect')} / {width('svg')}")) == 5


def check_jobs(visitor, team):
    visitor.follow("nightly")
    assert HOSTILE in visitor.text()
    assert "with exit code 113" in visitor.pasted(team)
    visitor.follow("Overview")
    visitor.follow("All 62")
    assert visitor.column()[:3] == ["left", "s" * 50, "idle-00"]
    visitor.follow("Job")
    visitor.follow("Next")
    assert visitor.column() == [*(f"idle-{number}" for number in range(50, 60)), "left", "s" * 50]
    visitor.follow("Jobs")
    visitor.type("[name=q]", f"ssss{TAB}{team.namespace}{ENTER}")
    wait_for(lambda: visitor.column() == ["s" * 50], "the search")
    visitor.follow("s" * 50)
    assert "1 of 2 run, 2 required" in visitor.text()
    assert visitor.evaluate("document.querySelectorAll('.lanes svg').length") == 3
    visitor.follow("Node gpu-1")
    assert "It is no suspect, and reports no fault" in visitor.text()
    assert set(visitor.column()) == {"left", "s" * 50, "nightly"}
    visitor.follow("Nodes")
    assert "gpu-2   faulty" in visitor.pasted(team)
    visitor.follow("gpu-2")
    assert "kubectl cordon gpu-2" in visitor.text()


def check_usage(visitor, team):
    visitor.follow("Usage")
    visitor.call(f"{visitor.find('css selector', 'form + nav a:nth-child(2)')}/click")
    assert visitor.evaluate("document.querySelectorAll('.days rect').length") >= 28
    file = team.exporter.pool.request("GET", visitor.evaluate("document.querySelector('[download]').href"))
    assert file.data.decode() == visitor.pasted(team, PRICES, "-ocsv")
    lines = [row for row in csv.DictReader(io.StringIO(file.data.decode())) if row["namespace"] == "vision"]
    visitor.follow("vision")
    assert "metered in full" in visitor.text()
    assert abs(float(visitor.column(6)[-1]) - sum(float(row["hours"]) for row in lines)) <= 0.006


def test_any_job_node_and_hour_is_found_by_links_and_text_stays_text(lone_team, tmp_path):
    exporter = stage(lone_team)
    with Visitor(tmp_path) as visitor:
        visitor.open(exporter.url)
        check_overview(visitor)
        check_jobs(visitor, lone_team)
        check_usage(visitor, lone_team)
        for place in ("Usage", "Nodes", "Jobs", "s" * 50, "Overview"):
            visitor.open(exporter.url, width=360, dark=True)
            visitor.follow(place)
            assert "as of 20" in visitor.text()
        assert visitor.evaluate("getComputedStyle(document.body).color") == "rgb(255, 255, 255)"
