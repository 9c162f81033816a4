"""The kinds that are played, and minimal CRDs for them that accept any spec and status."""

from dataclasses import dataclass

from testbed.api import Api, Json
from testbed.processes import wait_for

DEFINITIONS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"


@dataclass(frozen=True)
class Kind:
    name: str
    api_version: str
    framework: str = ""
    specs_key: str = ""
    lead: str = "Master"

    @property
    def plural(self) -> str:
        return f"{self.name.lower()}s"

    @property
    def root(self) -> str:
        return f"/apis/{self.api_version}" if "/" in self.api_version else f"/api/{self.api_version}"

    @property
    def definition_name(self) -> str:
        return f"{self.plural}.{self.api_version.split('/')[0]}"

    def collection(self, namespace: str) -> str:
        return f"{self.root}/namespaces/{namespace}/{self.plural}"

    def definition(self) -> Json:
        group, version = self.api_version.split("/")
        schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
        served = {
            "name": version,
            "served": True,
            "storage": True,
            "subresources": {"status": {}},
            "schema": schema,
        }
        names = {"kind": self.name, "plural": self.plural}
        return {
            "metadata": {"name": self.definition_name},
            "spec": {"group": group, "scope": "Namespaced", "names": names, "versions": [served]},
        }


PYTORCH = Kind("PyTorchJob", "kubeflow.org/v1", "pytorch", "pytorchReplicaSpecs")
TENSORFLOW = Kind("TFJob", "kubeflow.org/v1", "tensorflow", "tfReplicaSpecs", "Chief")
XGBOOST = Kind("XGBoostJob", "kubeflow.org/v1", "xgboost", "xgbReplicaSpecs")
PADDLE = Kind("PaddleJob", "kubeflow.org/v1", "paddle", "paddleReplicaSpecs")
JAX = Kind("JAXJob", "kubeflow.org/v1", "jax", "jaxReplicaSpecs", "Worker")
MXNET = Kind("MXJob", "kubeflow.org/v1", "mxnet", "mxReplicaSpecs", "Scheduler")
MPI_V1 = Kind("MPIJob", "kubeflow.org/v1", "mpi", "mpiReplicaSpecs", "Launcher")
MPI = Kind("MPIJob", "kubeflow.org/v2beta1", "mpi", "mpiReplicaSpecs", "Launcher")
TRAINJOB = Kind("TrainJob", "trainer.kubeflow.org/v1alpha1", "trainjob")
JOBSET = Kind("JobSet", "jobset.x-k8s.io/v1alpha2", "jobset")
POD = Kind("Pod", "v1")
STATEFUL_SET = Kind("StatefulSet", "apps/v1")
EVENT = Kind("Event", "v1")
BATCH = Kind("Job", "batch/v1", "batch")
CLAIM = Kind("ResourceClaim", "resource.k8s.io/v1")
VOLCANO = Kind("Job", "batch.volcano.sh/v1alpha1", "volcano")
RAYJOB = Kind("RayJob", "ray.io/v1", "ray")
RAYCLUSTER = Kind("RayCluster", "ray.io/v1")
WORKLOAD = Kind("Workload", "kueue.x-k8s.io/v1beta2")
PODGROUP = Kind("PodGroup", "scheduling.volcano.sh/v1beta1")

USUAL = (PYTORCH, TENSORFLOW, XGBOOST, MPI, TRAINJOB, JOBSET, VOLCANO, RAYJOB, RAYCLUSTER, WORKLOAD, PODGROUP)


def install(api: Api, *kinds: Kind) -> None:
    for kind in kinds:
        api.create(DEFINITIONS, kind.definition())
    for kind in kinds:
        _await_served(api, kind)


def _await_served(api: Api, kind: Kind) -> None:
    wait_for(lambda: kind.plural in [found["name"] for found in api.get(kind.root)["resources"]], kind.plural)
    wait_for(lambda: api.get(f"{kind.root}/{kind.plural}"), f"a list of {kind.plural}")


def uninstall(api: Api, kind: Kind) -> None:
    path = f"{DEFINITIONS}/{kind.definition_name}"
    api.delete(path)
    wait_for(lambda: not api.exists(path), f"{kind.plural} to go")
