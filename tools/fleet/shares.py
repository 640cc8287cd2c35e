"""Which cameras each worker runs, and the configuration that it gets for them."""

import math
from collections.abc import Sequence

from msgspec.structs import replace

from steertrack.sinks.messages import DEFAULT_ENDPOINT

from ..config import CameraConfig, Config
from ..reload import Resolved


def share_out(names: Sequence[str], cameras_per_worker: int) -> list[list[str]]:
    """As few shares as will do, of even sizes."""
    workers = math.ceil(len(names) / cameras_per_worker)
    return [list(names[first::workers]) for first in range(workers)]


def reassign(
    shares: Sequence[Sequence[str]], capacities: Sequence[int], names: Sequence[str]
) -> tuple[list[list[str]], list[str]]:
    """The shares for `names`, and those left over. No camera moves; new ones fill vacancies."""
    wanted = set(names)
    kept = [[name for name in share if name in wanted] for share in shares]
    placed = {name for share in kept for name in share}
    waiting = [name for name in names if name not in placed]
    for share, capacity in zip(kept, capacities, strict=True):
        room = max(capacity - len(share), 0)
        share += waiting[:room]
        del waiting[:room]
    return kept, waiting


def share_config(resolved: Resolved, names: Sequence[str], cpus: float) -> Config:
    """With this machine's passwords, and without what stays with the launcher."""
    config = resolved.config
    return replace(
        config,
        cameras={name: _with_password(*resolved.cameras[name]) for name in names},
        threads=config.threads or math.ceil(cpus),
        publish=DEFAULT_ENDPOINT,
        mqtt=None,
        webhooks=(),
        **dict.fromkeys(("preview", "preview_token_env", "preview_token_file", "keys")),
    )


def _with_password(camera: CameraConfig, password: str | None) -> CameraConfig:
    source, *right = (
        view.secret_url() if password and view.url else view.address
        for view in camera.views(password)
    )
    return replace(
        camera, source=source, right=next(iter(right), None), password_env=None, password_file=None
    )
