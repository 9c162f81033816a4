import pytest

from testbed import kinds
from testbed.control_plane import ControlPlane
from tests.e2e.gateway import Gateway
from tests.e2e.team import Team


@pytest.fixture(scope="session")
def plane():
    with ControlPlane(*kinds.USUAL) as shared:
        yield shared


@pytest.fixture
def team(plane):
    with Team(plane) as fresh:
        yield fresh


@pytest.fixture
def lone_team():
    """On a control plane of its own, which the test may break."""
    with ControlPlane(kinds.PYTORCH) as own, Team(own) as fresh:
        yield fresh


@pytest.fixture
def gateway(plane):
    with Gateway(plane) as running:
        yield running
