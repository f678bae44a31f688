"""The commands that compute: one for each kind of job, and `run` for job files."""

import inspect
import json
import shutil
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

from planarch_dask.cli.flags import flag, job_keys, parameters
from planarch_dask.cli.output import AsJson, progress, say, show_result
from planarch_dask.errors import InputError, counted, user_path
from planarch_dask.jobs.cluster import Cluster
from planarch_dask.jobs.files import job_class, make_job, read_job
from planarch_dask.jobs.spec import Job
from planarch_dask.jobs.table import Positional
from planarch_dask.validation import validated


def _running(*flags: str, **options: Any) -> Any:
    return typer.Option(*flags, rich_help_panel="Running", **options)


Scheduler = Annotated[
    str | None,
    _running(help=f"{Cluster.model_fields['scheduler'].description} Default: threads.", metavar="TEXT"),
]
Workers = Annotated[int | None, _running(help=Cluster.model_fields["workers"].description, metavar="N")]
DryRun = Annotated[
    bool, _running("--dry-run", metavar="", help="Say what the job would take, and write nothing.")
]


def command_for(model: type[Job]) -> Callable[..., None]:
    def command(
        *,
        scheduler: Scheduler = None,
        workers: Workers = None,
        dry_run: DryRun = False,
        as_json: AsJson = False,
        **typed: Any,
    ) -> None:
        job = _running_on(make_job(model, job_keys(model, typed), Path(), spelling), scheduler, workers)
        # A command typed twice with other inputs is more likely a slip than an update.
        _execute(job, dry_run, as_json, update=False)

    def spelling(key: str) -> str:
        field = model.model_fields.get(key)
        return key.upper() if field and Positional in field.metadata else flag(key)

    *common, _ = inspect.signature(command).parameters.values()
    everything = [*parameters(model), *common]
    vars(command).update(__signature__=inspect.Signature(everything))
    command.__annotations__ = {parameter.name: parameter.annotation for parameter in everything}
    command.__doc__ = model.__doc__
    return command


def run(
    jobs: Annotated[list[Path], typer.Argument(help="Job files, or folders of them.")],
    out: Annotated[str | None, typer.Option(help="The store, in place of the job's own.")] = None,
    report: Annotated[Path | None, typer.Option(help="The page, in place of the job's own.")] = None,
    results: Annotated[
        str | None,
        typer.Option(
            metavar="FOLDER", help="Write NAME.zarr here for each NAME.toml, and NAME.html unless on S3."
        ),
    ] = None,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", metavar="", help=Job.model_fields["overwrite"].description)
    ] = False,
    scheduler: Scheduler = None,
    workers: Workers = None,
    dry_run: DryRun = False,
    as_json: AsJson = False,
) -> None:
    """Run job files. Only what is new, changed or missing is computed."""
    paths = [path for given in jobs for path in (sorted(given.glob("*.toml")) if given.is_dir() else [given])]
    if not paths:
        raise InputError(f"{jobs[0]} holds no *.toml file. Name a job file.")
    if len(paths) > 1 and (out or report):
        raise InputError("--out and --report serve one job. For several, use --results FOLDER.")
    if results and (clashes := [name for name, n in Counter(path.stem for path in paths).items() if n > 1]):
        raise InputError(f"Several job files would write {clashes[0]}.zarr. Give each a name of its own.")
    checked = []
    for path in paths:
        store = out or (results and f"{results.rstrip('/')}/{path.stem}.zarr")
        page = report or (Path(results, f"{path.stem}.html") if results and "://" not in results else None)
        overrides = {
            "out": store and (store if "://" in store else str(user_path(store).absolute())),
            "report": page and str(user_path(page).absolute()),
            "overwrite": overwrite or None,
        }
        checked.append(_running_on(read_job(path, **_given(overrides)), scheduler, workers))
    for path, job in zip(paths, checked, strict=True):
        if len(paths) > 1:
            say(f"{'Planning' if dry_run else 'Running'} {path}")
        _execute(job, dry_run, as_json, update=True)


def _given(keys: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in keys.items() if value is not None}


def cluster_from_flags(
    scheduler: str | None, workers: int | None = None, base: Cluster | None = None
) -> Cluster:
    """A scheduler file that is typed starts from the current folder, not from a job file's."""
    return validated(Cluster, (base or Cluster()).keys_for(scheduler) | _given({"workers": workers}), flag)


def _running_on(job: Job, scheduler: str | None, workers: int | None) -> Job:
    return job.model_copy(update={"cluster": cluster_from_flags(scheduler, workers, job.cluster)})


def _execute(job: Job, dry_run: bool, as_json: bool, update: bool) -> None:
    if dry_run:
        from planarch_dask.cli.estimates import show_estimate
        from planarch_dask.jobs.estimate import estimate_job

        show_estimate(estimate_job(job, update=update), as_json)
        return

    from planarch_dask.jobs.runner import run_job

    outcome = run_job(job, update=update, progress=progress)
    saved, page = outcome.saved, outcome.page
    facts: dict[str, Any] = {}
    if saved:
        facts |= {"store": saved.location, "chunks_written": saved.written, "chunks_kept": saved.kept}
    if page:
        facts["report"] = page
    show_result(outcome.result, as_json, **facts)
    if saved and not saved.written:
        say(f"{saved.location} is up to date.")
    elif saved:
        kept = f", and kept {saved.kept:,}" if saved.kept else ""
        say(f"Wrote {counted(saved.written, 'chunk')} to {saved.location}{kept}.")
    if page and not as_json:
        print(f"Report: {page}")


def examples(folder: Annotated[Path, typer.Argument(help="A new folder for them.")] = Path("jobs")) -> None:
    """Copy the example jobs and the cron and Slurm templates."""
    package = Path(__file__).parent.parent
    in_wheel, in_checkout = package / "examples", package.parent / "jobs"
    try:
        shutil.copytree(in_wheel if in_wheel.is_dir() else in_checkout, folder)
    except OSError as error:
        raise InputError(f"{folder}: {error.strerror}. Name a new folder for the examples.") from error
    print(f"Copied the examples to {folder}. Try: planarch run {folder / 'demo.toml'}")


def schema(kind: Annotated[str, typer.Argument(help="A kind of job, such as compare.")]) -> None:
    """Print the JSON Schema of a kind of job file, for an editor to check it by."""
    document = job_class(kind).model_json_schema()
    document["properties"] = {"kind": {"const": kind}} | document["properties"]
    print(json.dumps(document, indent=1))
