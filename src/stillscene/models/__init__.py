"""Background models: one method a file, and one table of names."""

from importlib import import_module

from stillscene.models.base import Method
from stillscene.parameters import unknown_name

DEFAULT_METHOD = "joint-meanshift"

_METHODS = {
    "joint-meanshift": "joint_meanshift:JointMeanShift",
    "meanshift": "meanshift.model:MeanShift",
    "frame-difference": "frame_difference:FrameDifference",
    "mean": "mean:Mean",
    "median": "median:Median",
    "sakbot": "sakbot:Sakbot",
    "running-average": "running_average:RunningAverage",
    "gaussian": "gaussian:Gaussian",
    "w4": "w4:W4",
    "mog": "mog:MixtureOfGaussians",
    "kde": "kde:Kde",
    "skda": "skda:Skda",
    "eigenbackground": "eigenbackground:Eigenbackground",
    "cooccurrence": "cooccurrence:Cooccurrence",
}


def methods() -> list[str]:
    """Return the names of the built-in methods, the default first."""
    return list(_METHODS)


def model_class(method: str | type[Method]) -> type[Method]:
    """Return the model for a built-in name, for "module:Class", or for a `Model` subclass."""
    found: object = method
    if isinstance(method, str):
        if method not in _METHODS and ":" not in method:
            raise ValueError(unknown_name("method", method, _METHODS))
        path = f"{__name__}.{_METHODS[method]}" if method in _METHODS else method
        module, _, name = path.partition(":")
        try:
            found = getattr(import_module(module), name)
        except (ModuleNotFoundError, AttributeError) as error:
            raise ValueError(f"Cannot load the method {method!r}: {error}") from error
    if not (isinstance(found, type) and issubclass(found, Method)):
        raise TypeError(f"method must be a name or a subclass of Model, not {method!r}")
    return found
