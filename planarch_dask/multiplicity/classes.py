"""Classes of planets, and the edges of the cells on which their rates are measured.

Job models import this module, so it imports nothing heavy.
"""

import math
from collections.abc import Mapping, Sequence
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from planarch_dask.errors import InputError, suggestion
from planarch_dask.physics.constants import JUPITER_MASS
from planarch_dask.validation import validated

Range = tuple[float, float]
Size = Literal["msini", "amplitude"]

# The paper does not list its edges. These follow its class limits, in steps of about a factor of three.
EDGES = {
    "axis": (0.01, 0.03, 0.1, 0.3, 1.0, 3.0, 10.0),
    "msini": (10.0, 30.0, *(JUPITER_MASS * mass for mass in (0.3, 1, 3, 13))),
    "amplitude": (1.0, 3.0, 10.0, 30.0, 100.0, 300.0, 1000.0),
}


class PlanetClass(BaseModel):
    """A box in semi-major axis and in either minimum mass or RV semi-amplitude.

    Each range is [low, high) and lies on cell edges. 0 and inf stand for the outermost edges.
    """

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)

    axis: Range = Field((0, math.inf), description="Semi-major axes from LO to HI au.")
    msini: Range | None = Field(None, description="Minimum masses from LO to HI Earth masses.")
    amplitude: Range | None = Field(None, description="RV semi-amplitudes from LO to HI m/s.")

    @model_validator(mode="after")
    def _is_a_box(self) -> Self:
        if (self.msini is None) == (self.amplitude is None):
            raise ValueError("a class needs a range of either msini or amplitude, and not both")
        for name in ("axis", self.size):
            low, high = getattr(self, name)
            if not 0 <= low < high:
                raise ValueError(
                    f"{name} is {low:g} to {high:g}; give two numbers from 0 up, the lower first"
                )
        return self

    @property
    def size(self) -> Size:
        """The quantity that, beside the axis, defines the class."""
        return "amplitude" if self.msini is None else "msini"


_GIANT = (0.3 * JUPITER_MASS, 13 * JUPITER_MASS)
PAPER_CLASSES: dict[str, dict[str, Range]] = {
    "close_giant": {"axis": (0, 1), "msini": _GIANT},
    "close_intermediate": {"axis": (0, 1), "msini": (10, _GIANT[0])},
    "close_all": {"axis": (0, 1), "msini": (10, _GIANT[1])},
    "cold_giant": {"axis": (1, 10), "msini": _GIANT},
    "all_giant": {"axis": (0, 10), "msini": _GIANT},
    "k3": {"axis": (0, 10), "amplitude": (3, math.inf)},
    "k1": {"axis": (0, 1), "amplitude": (1, math.inf)},
}
PRESETS = PAPER_CLASSES | {
    "hot_jupiter": {"axis": (0, 0.1), "msini": _GIANT},
    "warm_jupiter": {"axis": (0.1, 1), "msini": _GIANT},
    "giant_3au": {"axis": (0, 3), "msini": _GIANT},
}


def planet_classes(classes: str | Sequence[str] | Mapping[str, Any]) -> dict[str, PlanetClass]:
    """From the names of presets, or from a mapping of names to limits (or to the names of presets)."""
    if not isinstance(classes, Mapping):
        classes = {name: name for name in ([classes] if isinstance(classes, str) else classes)}
    if not classes:
        raise InputError(f"No class of planets was given. {suggestion('', PRESETS)}")
    return {name: _planet_class(name, limits) for name, limits in classes.items()}


def _planet_class(name: str, limits: Any) -> PlanetClass:
    if isinstance(limits, str):
        if limits not in PRESETS:
            raise InputError(f"There is no class of planets called '{limits}'. {suggestion(limits, PRESETS)}")
        limits = PRESETS[limits]
    if not isinstance(limits, Mapping | PlanetClass):
        raise InputError(
            f"Class {name} is {limits!r}. A class looks like {{'axis': (0, 1), 'msini': (10, 30)}}."
        )
    return validated(PlanetClass, limits, place=f"Class {name}")
