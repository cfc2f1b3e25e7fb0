"""The options of a subtractor, and how they are checked and completed."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import asdict, dataclass
from typing import Any, Literal

from stillscene.imaging.morphology import MorphologySettings
from stillscene.models import DEFAULT_METHOD, methods, model_class
from stillscene.models._shared.staged import StagedModel
from stillscene.models.base import Method
from stillscene.parameters import Parameters, declarations, parameter, unknown_name
from stillscene.scene.settings import SceneSettings


@dataclass(frozen=True, kw_only=True)
class SubtractorSettings(Parameters):
    """Detector."""

    sensitivity: float = parameter(
        1.0,
        "Multiplies every score: higher finds fainter objects, and more noise.",
        low=0.1,
        high=4,
    )
    refine: bool | None = parameter(
        None, "Put the scene stages around the method. Default: only around joint-meanshift."
    )
    fps: float = parameter(
        25.0,
        "The frame rate, for frames that carry no time.",
        unit="per second",
        low=1e-6,
        high=1e6,
    )
    value_range: tuple[float, float] | None = parameter(
        None,
        "The pixel values that stand for levels 0 and 255. Default: 0 and 255 for 8-bit frames; "
        "for others, chosen from the frames.",
    )
    track: bool = parameter(
        False, "Report only what proves to be an object, with a lasting identity."
    )
    device: Literal["cpu", "cuda"] = parameter("cpu", "Where the model lives and runs.")
    threads: int | None = parameter(
        None, "CPU threads; they never change a mask. Default: the cores, up to 8.", low=1, high=256
    )
    cameras: int | None = parameter(
        None, "Take this many cameras' frames at once, stacked on a first axis.", low=1, high=4096
    )


def option_groups(method: str | type[Method] = DEFAULT_METHOD) -> tuple[type[Parameters], ...]:
    """Return the declarations of every option that a subtractor with this method takes."""
    return SubtractorSettings, MorphologySettings, SceneSettings, model_class(method).Settings


def methods_with(option: str) -> list[str]:
    """Return the built-in methods that have this option of their own. It imports them all."""
    return [name for name in methods() if option in declarations(model_class(name).Settings)]


def require_known(options: Iterable[str], known: Collection[str], kind: str = "option") -> None:
    """Raise `TypeError`, with a hint, for the first of the options that is not known."""
    for option in options:
        if option not in known:
            raise TypeError(unknown_name(kind, option, known, methods_with(option)))


def resolve(model: type[Method], name: str, options: Mapping[str, Any]) -> dict[str, Any]:
    """Check the options, and return them with every default filled in."""
    groups = option_groups(model)
    require_known(options, [o for group in groups for o in declarations(group)], f"{name} option")
    settings = {
        key: value for group in groups for key, value in asdict(group.pick(options)).items()
    }

    if settings["refine"] is None:
        settings["refine"] = issubclass(model, StagedModel)
    for option in declarations(MorphologySettings):
        if settings[option] is None:
            settings[option] = model.cleanup_defaults.get(option, 0)
    if not settings["refine"] and SceneSettings.pick(settings) != SceneSettings():
        changed = [
            o for o, known in declarations(SceneSettings).items() if settings[o] != known.default
        ]
        raise ValueError(f"{changed[0]} belongs to the scene stages, which need refine=True.")
    if settings["device"] not in model.devices:
        raise ValueError(f"{name} does not run on {settings['device']}.")
    if (span := settings["value_range"]) and not 0 < span[1] - span[0] < float("inf"):
        raise ValueError(f"value_range must be a finite low value, then a higher one, not {span}")
    return settings
