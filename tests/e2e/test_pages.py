"""The status page of a running exporter, in a browser."""

from testbed import kinds
from testbed.browser import Browser
from testbed.nodes import H100, Node
from testbed.processes import wait_for

HOSTILE = '<img src=x onerror="document.title=1"></td><script>document.title=2</script>' + "w" * 40


def test_it_answers_from_the_top_keeps_text_as_text_and_fits_a_phone(lone_team, tmp_path):
    team = lone_team
    kinds.install(team.api, kinds.PODGROUP)
    Node(team.api, "gpu-1")
    exporter = team.start(cluster_wide=True)
    stuck = team.job("s" * 50, roles={"Master": 1, "Worker": 1}, gpus=2).run()
    stuck.pod("Master").running()
    stuck.pod("Worker").waiting(HOSTILE)
    queued = team.job("queued", gpus=8, runPolicy={"schedulingPolicy": {"queue": HOSTILE}})
    queued.child(kinds.PODGROUP).set_status(phase="Pending")
    dead = team.job("dead", roles={"Master": 1}).run()
    dead.pod("Master").running().exited(137, "OOMKilled")
    dead.fail(HOSTILE, HOSTILE)
    left = team.job("left", roles={"Master": 1}, gpus=1).run()
    left.pod("Master").running()
    left.delete()
    wait_for(
        lambda: all(part in exporter.get("/").data for part in (b">oom<", b"hours, of which", b">orphan<")),
        "the page",
    )

    with Browser(tmp_path) as browser:
        browser.open(exporter.url)
        text = browser.evaluate("document.body.innerText")
        in_order = [
            f"{H100} nvidia.com/gpu",
            "Of 8: 5 in jobs, 0 other, 0 down, 3 idle",
            f"kubectl training explain -n {team.namespace} PyTorchJob/{stuck.name}",
            "it runs with fewer replicas than it needs",
            "left-master-0",
            "oom (exit 137)",
            "Suspect nodes",
            '<img src=x onerror="document.title=1">',
            "24 nvidia.com/gpu",
            "Hours held in",
            "4 created",
        ]
        places = [text.index(part) for part in in_order]
        assert places == sorted(places)
        assert browser.evaluate("[document.title, document.querySelectorAll('img, script').length]") == [
            "training-job-exporter",
            0,
        ]
        assert browser.evaluate("performance.getEntriesByType('resource').length") == 0
        width = "document.querySelector('.bar {}').getBoundingClientRect().width".format
        assert round(8 * browser.evaluate(f"{width('rect')} / {width('svg')}")) == 5

        browser.open(exporter.url, width=360, dark=True)
        assert browser.evaluate("document.documentElement.scrollWidth") == 360
        assert browser.evaluate("getComputedStyle(document.body).color") == "rgb(255, 255, 255)"
