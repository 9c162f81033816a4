"""Plays the kubelet and the health checks of a node."""

from typing import Self

from testbed.api import Api, Json
from testbed.workloads import GPU, ago

H100 = "NVIDIA-H100-80GB-HBM3"
A100 = "NVIDIA-A100-SXM4-80GB"


class Node:
    def __init__(self, api: Api, name: str, model: str = H100, gpus: int = 8, *, spot: bool = False) -> None:
        self.api, self.name, self.path = api, name, f"/api/v1/nodes/{name}"
        labels = {
            "nvidia.com/gpu.product": model,
            "karpenter.sh/capacity-type": "spot" if spot else "on-demand",
        }
        status = {"capacity": {GPU: str(gpus)}, "allocatable": {GPU: str(gpus)}}
        api.create("/api/v1/nodes", {"metadata": {"name": name, "labels": labels}, "status": status})
        self.report()

    def report(self, **conditions: str) -> Self:
        """It is ready, and has these further conditions, each with its status."""
        listed: list[Json] = [
            {"type": kind, "status": status, "reason": kind, "lastTransitionTime": ago()}
            for kind, status in ({"Ready": "True"} | conditions).items()
        ]
        self.api.patch(f"{self.path}/status", {"status": {"conditions": listed}})
        return self

    def cordon(self) -> Self:
        self.api.patch(self.path, {"spec": {"unschedulable": True}})
        return self
