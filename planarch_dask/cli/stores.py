"""The commands that look at a store."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from planarch_dask.cli.computing import Scheduler, cluster_from_flags
from planarch_dask.cli.flags import setting
from planarch_dask.cli.output import AsJson, progress, say, show_result
from planarch_dask.errors import InputError, counted, some_of

if TYPE_CHECKING:
    from planarch_dask.storage.reader import Status

Store = Annotated[str, typer.Argument(help="A folder, or s3://BUCKET/KEY.")]


def show(
    store: Store,
    rows: Annotated[int | None, typer.Option(min=1, help="Rows of each table to print.")] = None,
    as_json: AsJson = False,
) -> None:
    """Print a stored result's tables."""
    from planarch_dask.report.summary import shown_or_listed
    from planarch_dask.storage.reader import open_result

    shown_or_listed(lambda result: show_result(result, as_json, rows, store=store), open_result(store))


def report(
    store: Store,
    out: Annotated[
        Path | None, typer.Option(help="The page.", show_default="beside the store, as .html")
    ] = None,
) -> None:
    """Write a stored result as one self-contained HTML page, and print its path."""
    from planarch_dask.report.page import write_page
    from planarch_dask.storage.place import Place
    from planarch_dask.storage.reader import open_result

    beside = Place.at(store).folder or Path(Path(store).name)
    print(write_page(open_result(store), out or f"{str(beside).removesuffix('.zarr')}.html"))


def export(
    store: Store,
    file: Annotated[Path, typer.Argument(help="A name that ends in .csv, .parquet or .ecsv.")],
    variables: Annotated[
        list[str] | None, typer.Option(metavar="NAME,...", help="Default: the result's main variables.")
    ] = None,
    select: Annotated[
        list[str] | None,
        typer.Option(metavar="DIM=LABEL", help="Only this label, or LO..HI. Repeat it for more."),
    ] = None,
    table: Annotated[str | None, typer.Option(help="Instead, a table that `show --json` names.")] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", metavar="", help="Replace the file.")] = False,
) -> None:
    """Write a stored result, or a selection of it, as CSV, Parquet or ECSV."""
    from planarch_dask.report.export import export as write
    from planarch_dask.storage.reader import open_result

    names = [name.strip() for text in variables or [] for name in text.split(",")]
    chosen: dict[str, Any] = {}
    for dim, label in (setting(text, "select", is_text=True) for text in select or []):
        low, is_range, high = label.partition("..")
        if dim in chosen and (is_range or isinstance(chosen[dim], slice)):
            raise InputError(f"--select gives '{dim}' a range and more. Give one range, or several labels.")
        chosen[dim] = slice(low or None, high or None) if is_range else [*chosen.get(dim, []), label]
    rows = write(open_result(store), file, variables=names, select=chosen, table=table, overwrite=overwrite)
    say(f"Wrote {counted(rows, 'row')} to {file}.")


def status(store: Store, as_json: AsJson = False) -> None:
    """Say whether a store is complete, how far it has come, and which versions it has."""
    from planarch_dask.storage import reader

    _print_status(reader.status(store), as_json)


def verify(
    store: Store,
    discard: Annotated[
        bool,
        typer.Option(
            "--discard", metavar="", help="Delete corrupt chunks, so that the job recomputes just those."
        ),
    ] = False,
    scheduler: Scheduler = None,
    as_json: AsJson = False,
) -> None:
    """Read every chunk against its checksum. The exit status is 1 unless the store is whole."""
    from planarch_dask.jobs.scheduling import scheduling
    from planarch_dask.storage import reader

    with scheduling(cluster_from_flags(scheduler), progress):
        found = reader.verify(store, discard=discard)
    _print_status(found, as_json, discard)
    if found.state != "complete":
        raise typer.Exit(1)


def prune(
    store: Store, keep: Annotated[int, typer.Option(min=0, help="Earlier versions to keep.")] = 0
) -> None:
    """Delete a store's earlier versions."""
    from planarch_dask.storage import versions

    removed = versions.prune(store, keep)
    print("\n".join(f"Removed {location}" for location in removed) or "Nothing to remove.")


def _print_status(found: "Status", as_json: bool, discarded: bool = False) -> None:
    from planarch_dask.report.summary import as_json as to_json

    if as_json:
        print(to_json(asdict(found)))
        return
    print(_headline(found))
    if found.state == "damaged":
        for fault, keys in ("Missing", found.missing), ("Corrupt", found.corrupt):
            if keys:
                print(f"{fault}: {some_of(keys, 50)}")
    if found.corrupt and not discarded:
        print("Run `planarch verify --discard` on it, then its job again, to recompute just those.")
    elif found.state != "complete":
        print("Run its job again to compute just what is missing.")
    for version in found.versions:
        print(f"  other version {_headline(version)}")


def _headline(found: "Status") -> str:
    lost = sum(not key.endswith("zarr.json") for key in found.missing) + len(found.corrupt)
    chunks = f"{found.n_chunks - lost:,} of {counted(found.n_chunks, 'chunk')}"
    about = f"{found.kind or 'a result'}, begun {found.started[:19]} UTC"
    return f"{found.location}: {found.state}, {chunks} ({about})"
