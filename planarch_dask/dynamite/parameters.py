"""What can be set in a prediction. These fields are both Python keywords and job keys."""

from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, field_validator

from planarch_dask.errors import InputError
from planarch_dask.physics import constants
from planarch_dask.validation import validated

PUBLISHED_ONLY = (
    *("log_spacing_mean", "log_spacing_sigma", "period_break", "period_slope_below", "period_slope_above"),
    *("period_sigma", "radius_sigma", "cluster_split"),
)


class Parameters(BaseModel):
    """The model of one more planet."""

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True, allow_inf_nan=False)

    model: Literal["fitted", "consistent", "paper"] = Field(
        "fitted", description="fitted (to Kepler; scores best), consistent (the paper corrected), or paper."
    )
    periods: Literal["ratio", "clustered"] = Field(
        "ratio", description="The period model of paper and consistent."
    )
    period_range: tuple[float, float] = Field((0.5, 730), description="Periods considered, LO to HI days.")
    radius_range: tuple[float, float] = Field((0.5, 5), description="Radii considered, LO to HI Earth radii.")
    mass_radius: Literal["ning2018", "otegi2020", "chen2017", "bashi2017"] = Field(
        "ning2018", description="Gives masses from radii, and the reverse."
    )
    stability_limit: float = Field(
        8, ge=0, description="Least spacing in mutual Hill radii. fitted only points out closer known pairs."
    )
    log_spacing_mean: float = Field(
        constants.LOG_SPACING_MEAN, description="Mean ln spacing D of neighbours."
    )
    log_spacing_sigma: float = Field(
        constants.LOG_SPACING_SIGMA, ge=0.02, description="Its standard deviation."
    )
    period_break: float = Field(
        constants.PERIOD_BREAK, gt=0, description="Where the innermost planet's period law breaks, in days."
    )
    period_slope_below: float = Field(
        constants.PERIOD_SLOPE_BELOW, description="That law's slope below the break."
    )
    period_slope_above: float = Field(constants.PERIOD_SLOPE_ABOVE, description="Its slope above the break.")
    period_sigma: float = Field(0.2, ge=0.02, description="Width in ln P of a cluster, for each member.")
    radius_sigma: float = Field(0.3, ge=0.02, description="Width in ln R of a cluster of radii.")
    cluster_split: float = Field(1.645, gt=0, description="Clusters split at gaps of this many widths.")
    inclination_sigma: float = Field(2, ge=0.2, description="Rayleigh scale of mutual inclinations, degrees.")
    isotropic_share: float = Field(
        0.38, ge=0, le=1, description="Share of isotropic orbits beside one transiting planet; 0 beside four."
    )

    @field_validator("period_range", "radius_range")
    @classmethod
    def _ascending(cls, limits: tuple[float, float]) -> tuple[float, float]:
        if not 0 < limits[0] < limits[1]:
            raise ValueError("give two positive numbers, the lower one first")
        return limits

    @classmethod
    def checked(cls, keywords: dict[str, Any]) -> Self:
        """From a Python caller's keywords."""
        parameters = validated(cls, keywords, str)
        if parameters.model == "fitted" and parameters.periods != "ratio":
            raise InputError("The fitted model has no clustered periods. Set model to paper or consistent.")
        return parameters

    @property
    def label(self) -> str:
        """How outputs name the model."""
        return self.model if self.model == "fitted" else f"{self.model}, {self.periods} periods"

    @property
    def notices(self) -> list[str]:
        idle = [key for key in PUBLISHED_ONLY if getattr(self, key) != Parameters.model_fields[key].default]
        if self.model != "fitted" or not idle:
            return []
        return [f"The fitted model does not use {', '.join(idle)}. Set model to paper or consistent."]


class Options(Parameters):
    """The model, the ensemble, what searches have ruled out, and experiments on the known planets."""

    draws: int = Field(10_000, ge=0, le=5_000_000, description="Planets drawn for each system; 0 for none.")
    seed: int = Field(0, ge=0, description="With a system's name, this fixes its draws and perturbations.")
    systems: list[str] = Field([], description="Predict for these systems only.")
    leave_out: list[str] = Field(
        [], description="Known planets to ignore, each by its name or as SYSTEM@PERIOD (to 1%)."
    )
    perturb: dict[Literal["period", "radius", "mass", "inclination"], float] = Field(
        {}, description="Move known values at random by up to this fraction, as period=0.05."
    )
    perturb_sigma: dict[Literal["period", "radius", "mass", "inclination"], float] = Field(
        {}, description="Move known values at random by up to this many stated errors, as period=3."
    )
    inject: int = Field(0, ge=0, le=20, description="First add this many planets, each at the best period.")
    rv_limit: float | None = Field(None, gt=0, description="Larger RV semi-amplitudes are ruled out, in m/s.")
    rv_limit_period: float | None = Field(None, gt=0, description="That holds out to this period, in days.")
    depth_limit_ppm: float | None = Field(None, gt=0, description="Deeper transits are ruled out.")
    depth_limit_period: float | None = Field(
        None, gt=0, description="That holds out to this period, in days."
    )

    @field_validator("systems", "leave_out", mode="before")
    @classmethod
    def _one_or_more(cls, names: Any) -> Any:
        if names is None:
            return []
        return [str(name) for name in ([names] if isinstance(names, str | int | float) else names)]

    @field_validator("perturb")
    @classmethod
    def _fractions(cls, fractions: dict[str, float]) -> dict[str, float]:
        if not all(0 <= fraction < 1 for fraction in fractions.values()):
            raise ValueError("give fractions from 0 to below 1")
        return fractions


class HindcastOptions(Parameters):
    """The model, and which planets it is scored on."""

    min_known: int = Field(2, ge=1, description="Score a planet only if this many others remain known.")
    folds: int | None = Field(
        None,
        ge=0,
        le=20,
        description="Refit the fitted model in this many folds by system; 0 scores it as shipped. "
        "Default: 5 on the data set that it was fitted to, else 0.",
    )

    @field_validator("folds")
    @classmethod
    def _not_one(cls, folds: int | None) -> int | None:
        if folds == 1:
            raise ValueError("one fold leaves nothing to fit to; give 0, or 2 and more")
        return folds
