"""What a user can choose about a live camera."""

import re
from dataclasses import dataclass
from typing import Any

from stillscene.io import Selection
from stillscene.io.streams.address import Address
from stillscene.io.streams.tls import Trust
from stillscene.jobs import settings
from stillscene.models import DEFAULT_METHOD
from stillscene.objects.events import EventSettings
from stillscene.objects.questions import TrackQuestions
from stillscene.objects.regions import RegionSettings
from stillscene.parameters import Parameters, declarations, parameter
from stillscene.subtractor.options import require_known


@dataclass(frozen=True, kw_only=True)
class LiveSettings(Parameters):
    """Live cameras."""

    clips: str | None = parameter(None, "Save a clip of each event in this folder.", unit="path")
    padding: float = parameter(
        3.0, "Footage before an event that its clip includes.", unit="seconds", low=0, high=600
    )
    state: str | None = parameter(
        None, "Keep the models in this folder, so that they survive a restart.", unit="path"
    )
    save_interval: float = parameter(
        600.0, "How often models are saved, besides on stopping.", unit="seconds", low=1
    )
    certificate: str | None = parameter(
        None, "Trust the camera's certificate, or its issuer's, in this file.", unit="path"
    )
    timeout: float = parameter(
        5.0, "A camera is lost after this long without a frame.", unit="seconds", low=0.1, high=3600
    )
    max_retry: float = parameter(
        3.0, "The longest pause between attempts to connect.", unit="seconds", low=0.1, high=3600
    )
    max_delay: float = parameter(
        0.25, "Drop a frame that has waited this long, if a newer one has come.",
        unit="seconds", low=0, high=2,
    )  # fmt: skip


GROUPS = (LiveSettings, Selection, RegionSettings, EventSettings, TrackQuestions)
NOT_OFFERED = (*settings.NOT_OFFERED, "start", "end", "fps")


class Camera:
    """A camera to watch.

    Parameters
    ----------
    address
        An RTSP or HTTP address, or a device. ``${NAME}`` is taken from the environment.
    name
        What lines and files call it; by default, the address without its login and query.
    method, **options
        The command's flags, with underscores: `min_area`, `zone`, `clips`, `state` and so on.

    Raises
    ------
    TypeError, ValueError
        If the address or an option is wrong.
    """

    def __init__(
        self,
        address: str,
        name: str | None = None,
        method: Any = DEFAULT_METHOD,
        **options: Any,
    ) -> None:
        self.address = Address(address)
        self.name = name or self.address.label
        known = [key for key in settings.offered(GROUPS, method) if key not in NOT_OFFERED]
        require_known(options, known, "setting")
        self.live = LiveSettings.pick(options)
        self.trust = Trust(self.live.certificate)
        others = {key: options[key] for key in options if key not in declarations(LiveSettings)}
        self.settings = settings.Settings.from_options(method, **others)

    def __repr__(self) -> str:
        return f"<Camera {self.name}>"

    @property
    def file_name(self) -> str:
        """The name, made fit for any file system."""
        return re.sub(r"[^\w.-]+", "_", self.name).strip("._")[:50] or "camera"
