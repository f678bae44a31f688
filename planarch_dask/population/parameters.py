"""The parameters of the built-in models: their defaults, and the values that they can take."""

from collections.abc import Mapping
from typing import Annotated, Any, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from planarch_dask.errors import InputError, suggestion
from planarch_dask.physics import constants
from planarch_dask.validation import validated

Share = Annotated[float, Field(ge=0, le=1)]
Size = Annotated[float, Field(ge=1e-3, le=1e6)]
Slope = Annotated[float, Field(ge=-20, le=20)]
Scatter = Annotated[float, Field(ge=0, le=3)]
Angle = Annotated[float, Field(ge=0, le=180)]
Count = Annotated[int, Field(ge=1, le=50)]
LogRate = Annotated[float, Field(ge=-20, le=4)]

# SysSim's headers also hold these. They are accepted, so that a header can be given whole.
SYSSIM_SETTINGS = ("num_targets_sim_pass_one", "max_incl_sys", "mr_model")


class Parameters(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False, defer_build=True)

    @classmethod
    def checked(cls, values: Mapping[str, Any]) -> Self:
        named = {key.removesuffix(" (R_earth)"): values[key] for key in values if key not in SYSSIM_SETTINGS}
        for name in named:
            cls.require(name)
        return validated(cls, named, "The parameter {}".format)

    @classmethod
    def require(cls, name: str) -> None:
        if name not in cls.model_fields:
            raise InputError(f"There is no parameter '{name}'. {suggestion(name, cls.model_fields)}")


class Tilts(Parameters):
    """Rayleigh tilts from each system's plane, in degrees, but for a share of systems that have no plane."""

    tilt: Angle = 2.0
    isotropic_share: Share = 0.0


class Model(Parameters):
    min_period: Size
    max_period: Size
    min_radius: Size = 0.5
    max_radius: Size
    # This star has the mean transit probability of Kepler's dwarfs.
    star_mass: Size = 1.0
    star_radius: Size = 1.09

    @model_validator(mode="after")
    def _ranges_are_in_order(self) -> Self:
        for name in ("period", "radius"):
            low, high = getattr(self, f"min_{name}"), getattr(self, f"max_{name}")
            if low >= high:
                raise ValueError(f"min_{name} is {low:g} and max_{name} is {high:g}. Make the first smaller.")
        return self


class PeriodRatio(Model, Tilts):
    """Mulders et al. 2018. Slopes are per logarithm, and logarithms are natural."""

    system_share: Share = 0.4
    planets: Count = 10
    min_period: Size = 0.5
    max_period: Size = 730.0
    period_break: Size = constants.PERIOD_BREAK
    period_slope_below: Slope = constants.PERIOD_SLOPE_BELOW
    period_slope_above: Slope = constants.PERIOD_SLOPE_ABOVE
    log_spacing_mean: Annotated[float, Field(ge=-5, le=0.69)] = constants.LOG_SPACING_MEAN
    log_spacing_sigma: Scatter = constants.LOG_SPACING_SIGMA
    max_radius: Size = 20.0
    radius_break: Size = 3.3
    radius_slope_below: Slope = -0.5
    radius_slope_above: Slope = -6.0
    radius_scatter: Scatter = 0.3
    isotropic_share: Share = 0.38


class ClusteredTilts(Parameters):
    f_high_incl: Share = 0.44
    sigma_incl: Angle = 41.0
    sigma_incl_near_mmr: Angle = 1.3


class Clustered(Model, ClusteredTilts):
    """He, Ford & Ragozzine 2019, under SysSim's names. Slopes are per P and per R."""

    log_rate_clusters: LogRate = -0.226
    max_clusters_in_sys: Count = 10
    log_rate_planets_per_cluster: LogRate = 1.281
    max_planets_in_clusters: Count = 15
    min_period: Size = 3.0
    max_period: Size = 300.0
    power_law_P: Slope = 0.53
    sigma_logperiod_per_pl_in_cluster: Scatter = 0.203
    max_radius: Size = 10.0
    break_radius: Size = 3.0
    power_law_r1: Slope = -1.03
    power_law_r2: Slope = -4.43
    sigma_log_radius_in_cluster: Scatter = 0.284
    sigma_hk: Annotated[float, Field(ge=0, le=0.3)] = 0.017
    num_mutual_hill_radii: Annotated[float, Field(ge=0, le=100)] = 8.0
