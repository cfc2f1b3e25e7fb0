"""Which methods take an option, for the message to a user who gave it to another."""

from stillscene.models import methods, model_class
from stillscene.parameters import declarations


def methods_with(option: str) -> list[str]:
    """Return the built-in methods that have this option of their own. It imports them all."""
    return [name for name in methods() if option in declarations(model_class(name).Settings)]
