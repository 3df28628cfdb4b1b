"""The weights that come with the package, and their fingerprint."""

import hashlib
from functools import cache
from importlib.resources import files

import numpy as np

from slopecast._utils import Floats

_FILE = files(__package__) / "weights.npz"
BRANCH_FILE = "branch_weights.npz"


@cache
def shipped_weights(name: str = _FILE.name) -> dict[str, Floats]:
    """Return a network's weights, which are plain arrays and no pickle.

    In double precision, the company that a forecast is computed in cannot show in its digits.
    """
    with (files(__package__) / name).open("rb") as stream:
        return {key: array.astype(float) for key, array in np.load(stream).items()}


@cache
def weights_digest() -> str:
    """Return the fingerprint of the pretrained network's weights.

    Returns
    -------
    str
        The first 16 digits of the SHA-256 of the weights' file. Store it beside a forecast to
        know later which network made it.

    See Also
    --------
    slopecast.PretrainedLSTMRegressor : Records it when it is fitted.

    Examples
    --------
    >>> len(weights_digest())
    16
    """
    return hashlib.sha256(_FILE.read_bytes()).hexdigest()[:16]


def require_weights(digest: str | None) -> None:
    """Refuse to forecast with a model that was fitted around other weights."""
    if digest != weights_digest():
        raise ValueError(
            f"This model was fitted with other pretrained weights ({digest or 'unrecorded'}) than "
            f"this slopecast has ({weights_digest()}). Fit it again, or load it with the version "
            "of slopecast that saved it."
        )
