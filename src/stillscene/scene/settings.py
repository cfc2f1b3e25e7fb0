"""The switches of the scene stages."""

from dataclasses import dataclass

from stillscene.parameters import Parameters, parameter


@dataclass(frozen=True, kw_only=True)
class SceneSettings(Parameters):
    """Scene stages."""

    hold: float = parameter(
        120.0,
        "How long an object that has come to rest stays foreground; may be inf.",
        unit="seconds",
        low=0,
    )
    light: bool = parameter(True, "Follow changes of light, and report them as scene changes.")
    shake: bool = parameter(True, "Follow small movements of the camera.")
    shadows: bool = parameter(True, "Label cast shadows 127, in colour video.")
    ghosts: bool = parameter(True, "Clear the place that an object has left.")
    unrest: bool = parameter(
        True,
        "Judge more strictly where false alarms are frequent, as in wind. It needs cleanup.",
    )
    cleanup: bool = parameter(
        True, "Let the trained decision find objects, in place of a threshold."
    )


NO_STAGES = SceneSettings(
    hold=0, light=False, shake=False, shadows=False, ghosts=False, unrest=False, cleanup=False
)
