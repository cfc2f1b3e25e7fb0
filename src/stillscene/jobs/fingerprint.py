"""Digests by which stored work is recognised: a recording's results, and a live camera's model.

A digest must stay the same from release to release. So it takes in the options of 0.1.0, as that
release did, and a later option only where the user has changed it from its default.
"""

import hashlib
import json
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from stillscene.jobs.analyser import Analyser
from stillscene.jobs.settings import Settings
from stillscene.models import model_class
from stillscene.parameters import declarations

_FORMAT = "0.1.0"
_IRRELEVANT = ("overwrite", "threads", "device")

# The options of 0.1.0. Never add to these or reorder them.
_STAGES = "opening closing min_area hold light shake shadows ghosts unrest cleanup"
_OF_MODELS = f"method sensitivity refine fps value_range track device threads cameras {_STAGES}"
_OF_RESULTS = (
    "method save start end every scale fps start_time time_pattern two_pass background include "
    "exclude zone min_length quiet_time padding ignore_still sensitivity refine value_range "
    + _STAGES
)
_OF_METHODS = {
    "joint-meanshift": "samples modes interval",
    "meanshift": "bandwidth bandwidth_range kernel algorithm tessellation variance least_sigma "
    "least_points weighted recombine max_fg_age threshold samples modes least_share "
    "sample_interval sample_frames selective refit_every",
    "frame-difference": "threshold",
    "mean": "max_fg_age threshold window selective",
    "median": "max_fg_age threshold window selective",
    "sakbot": "high_threshold blob_area ghost_flow shadow_darkest shadow_lightest "
    "shadow_saturation shadow_hue max_fg_age threshold samples interval background_weight",
    "running-average": "max_fg_age threshold learning_rate selective foreground_rate",
    "gaussian": "max_fg_age threshold learning_rate selective full_covariance initial_variance "
    "min_variance",
    "w4": "threshold training period",
    "mog": "threshold components learning_rate background_share match_rate initial_variance "
    "min_variance max_variance",
    "kde": "max_fg_age threshold samples bandwidth min_change long_interval displaced_share "
    "chromaticity",
    "skda": "threshold least_weight least_density learning_rate bandwidth max_modes "
    "training_frames",
    "eigenbackground": "max_fg_age threshold training_frames eigenvectors incremental "
    "learning_rate selective",
    "cooccurrence": "threshold block_size eigenvectors nearest min_variance training_frames",
}
# Their defaults then, where one has since become None or the option has gone.
_FORMER_DEFAULTS = {"min_length": 0.2, "quiet_time": 1.0, "ignore_still": False}
_LATER_OUTPUTS = ("crossings", "blobs")  # which `all` now takes in; a folder without them is redone


def fingerprint_of(recording: Path, settings: Settings, *more: object) -> str:
    """Digest the settings, and the size and date of every file that is read."""
    chosen = _significant(settings.resolved(), _OF_RESULTS, settings)
    chosen["save"] = [kind for kind in chosen["save"] if kind not in _LATER_OUTPUTS]
    files = [recording, *settings.files]
    own_module = sys.modules.get(chosen["method"].rpartition(":")[0])
    if source := getattr(own_module, "__file__", None):
        files.append(Path(source))
    facts = [_FORMAT, chosen, [_stamps(file) for file in files], more]
    return hashlib.sha256(json.dumps(facts, sort_keys=True).encode()).hexdigest()[:24]


def model_fingerprint(analyser: Analyser, settings: Settings, *camera: object) -> str:
    """Digest what a saved model must have in common with an analyser's, to stand in for it."""
    options = analyser.subtractor.settings | dict.fromkeys(["fps", "threads", "device"])
    options["track"] = bool(settings.events.ignore_still)  # 0.1.0 tracked for that alone
    facts = [*camera, _significant(options, _OF_MODELS, settings)]
    digest = hashlib.sha256(json.dumps(facts, default=str).encode())
    if analyser.regions.watched is not None:
        digest.update(analyser.regions.watched.tobytes())
    return digest.hexdigest()[:10]


def _significant(options: Mapping[str, Any], first: str, settings: Settings) -> dict[str, Any]:
    """Return the options named in `first`, the method's of 0.1.0, and any that were changed."""
    own = _OF_METHODS.get(options["method"]) or " ".join(
        declarations(model_class(settings.method).Settings)
    )
    kept = {name: options.get(name) for name in f"{first} {own}".split()}
    kept |= {name: old for name, old in _FORMER_DEFAULTS.items() if kept.get(name, old) is None}
    defaults = Settings.from_options(settings.method, device=settings.detector["device"]).resolved()
    for name, value in settings.resolved().items():
        if value != defaults[name] and name in options and name not in _IRRELEVANT:
            is_former_default = name in _FORMER_DEFAULTS and value == _FORMER_DEFAULTS[name]
            kept[name] = {"given": value} if is_former_default else options[name]
    return kept


def _stamps(path: Path) -> list[tuple[str, int, int]]:
    try:
        files = sorted(filter(Path.is_file, path.iterdir())) if path.is_dir() else [path]
        return [(file.name, (about := file.stat()).st_size, about.st_mtime_ns) for file in files]
    except OSError:
        return []  # Reading it will say what is wrong.
