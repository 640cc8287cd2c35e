import pytest

from steertrack.stream import networks
from tests.clips import write_clip
from tests.tools.serving import SCENE, Oracle


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    images = [SCENE.truth(index + 1).image for index in range(len(SCENE))]
    return write_clip(tmp_path_factory.mktemp("clip") / "clip.mp4", fps=25, gop=5, images=images)


@pytest.fixture
def oracle(monkeypatch):
    monkeypatch.setattr(networks, "load_detector", lambda *_: Oracle())
