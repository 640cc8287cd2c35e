"""From a model's name to a network that is ready to run. `threads` may call each one at once."""

from pathlib import Path

from steertrack.online.types import InputError

from . import files
from .base import Detector, PoseNetwork
from .memory import reporting_low_memory


def load_pose_network(
    models: Path | None = None, threads: int = 1, device: str = "CPU"
) -> PoseNetwork:
    """BlazePose, from the folder `models` or else the cache."""
    with reporting_low_memory("the pose network"):
        from .blazepose import BlazePose
        from .runtime import Hardware

        hardware = Hardware(device.upper(), threads)
        return BlazePose(files.locate(files.BLAZEPOSE, models), hardware)


def load_detector(
    model: str | None = None,
    models: Path | None = None,
    threads: int = 1,
    team: int = 1,
    device: str = "CPU",
) -> Detector:
    """The default detector, or `model`: a name, a file or folder, or `hf://owner/repo/file`.

    `team` of the threads work on each run.
    """
    with reporting_low_memory("the detector"):
        from .detr import Detr
        from .exported import ExportedDetector
        from .runtime import Hardware

        hardware = Hardware(device.upper(), threads, team)
        name, path = _find(model, models)
        try:
            detector = (Detr if path.suffix == ".safetensors" else ExportedDetector)(path, hardware)
        except RuntimeError as error:
            cause = str(error).strip().rpartition("\n")[2]
            raise RuntimeError(f"OpenVINO cannot run {path}: {cause}") from error
    detector.name = name or detector.name
    return detector


def _find(model: str | None, models: Path | None) -> tuple[str | None, Path]:
    """The detector's name, if it has one, and its file."""
    if model is None:
        return files.default_detector(models)
    if model in files.DETECTORS or model.startswith(files.HUB_PREFIX):
        path = files.locate(files.hub_asset(model), models)
        return model if model in files.DETECTORS else None, path
    path = Path(model).expanduser()
    found = next((each for each in (path, (models or Path()) / path) if each.exists()), None)
    if found is None:
        raise InputError(
            f"the detector {model} is not a file or folder, nor {', '.join(files.DETECTORS)} "
            "or hf://owner/repo/file"
        )
    if found.suffix == ".safetensors" and files.digest(found) != files.DETR.sha256:
        raise InputError(
            f"{found} is not the published DETR-R50, the only safetensors model that runs here; "
            "export the detector to ONNX"
        )
    return None, found
