"""Fills a real API server with running jobs whose pods hold GPUs."""

from concurrent.futures import ThreadPoolExecutor

from testbed import kinds
from testbed.control_plane import ControlPlane
from tests.bench import objects

# Of a job, and of its pods.
Paths = tuple[str, list[str]]


def create(plane: ControlPlane, jobs: int, pods_each: int) -> list[Paths]:
    namespaces = [plane.new_namespace(f"team-{n}") for n in range(objects.TEAMS)]

    def one(number: int) -> Paths:
        namespace, name = namespaces[number % len(namespaces)], f"job-{number}"
        job, pods = (kind.collection(namespace) for kind in (kinds.PYTORCH, kinds.POD))
        uid = plane.api.create(job, objects.job_body(name, pods_each - 1, str(number % objects.USERS)))[
            "metadata"
        ]["uid"]
        paths = []
        for index in range(pods_each):
            body = objects.pod_body(name, uid, "worker" if index else "master", str(max(index - 1, 0)))
            paths.append(f"{pods}/{plane.api.create(pods, body)['metadata']['name']}")
            plane.api.patch(f"{paths[-1]}/status", {"status": objects.pod_status()})
        plane.api.patch(f"{job}/{name}/status", {"status": objects.job_status("Running")})
        return f"{job}/{name}", paths

    with ThreadPoolExecutor(4) as pool:
        return list(pool.map(one, range(jobs)))
