"""Every kind of job from start to stored result, in fresh processes and on fresh inputs.

python benchmarks/interfaces.py [KIND ...]

Each runs at a tenth of its usual size, at that size and at ten times it; through Python, the command and a
job file; on threads and on a local cluster; and as its script in `peers.py`.
"""

import itertools
import json
import secrets
import shutil
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from timing import PLANARCH, process, row, synthetic

sys.path.append(str(Path(__file__).parent.parent / "tests"))
from made_up_survey import survey_tables, write_survey

PROGRAM = """
import contextlib, warnings
import planarch_dask as pa

if __name__ == "__main__":
    warnings.simplefilter("ignore", pa.Notice)
    with contextlib.ExitStack() as stack:
        if {distributed}:
            from distributed import Client

            options = dict(host="127.0.0.1", dashboard_address="127.0.0.1:0", threads_per_worker=1)
            stack.enter_context(Client(silence_logs=50, **options))
        pa.save({expression}, "out.zarr")
"""


class Case(NamedTuple):
    size: str
    arguments: dict
    flags: dict
    expression: str
    count: int = 0  # what the peer cannot tell from the files


def catalogue_file(path, n_systems):
    path.parent.mkdir(exist_ok=True)
    synthetic(round(n_systems), seed=secrets.randbits(32)).to_frame().to_csv(
        path, index=False, float_format="%.10g"
    )
    return path.name


def catalogue_folder(folder, count, n_systems):
    for number in range(round(count)):
        catalogue_file(folder / f"sims/{number}.csv", n_systems)
    return "sims"


def compare(folder, scale):
    inputs = {
        "reference": catalogue_file(folder / "a.csv", 1000),
        "catalogues": catalogue_folder(folder, 100 * scale, 1000),
    }
    return Case(f"{100 * scale:,.0f} catalogues", inputs, {}, "pa.compare('a.csv', 'sims')")


def wed(folder, scale):
    inputs = {"catalogue": catalogue_file(folder / "a.csv", 6000 * scale**0.5)}
    return Case(f"{6000 * scale**0.5:,.0f}² pairs", inputs, {}, "pa.wed_matrix(pa.read_catalogue('a.csv'))")


def iced_matrix(folder, scale):
    inputs = {"catalogues": catalogue_folder(folder, 50 * scale, 1000)}
    return Case(
        f"{50 * scale:,.0f} catalogues, landmark",
        inputs,
        {"method": "landmark"},
        "pa.iced_matrix('sims', 'landmark')",
    )


def ingest(folder, scale):
    inputs = {"catalogues": catalogue_folder(folder, 100 * scale, 1000)}
    return Case(f"{100 * scale:,.0f} files", inputs, {}, "pa.collection('sims')")


def explore(folder, scale):
    inputs = {"catalogue": catalogue_file(folder / "a.csv", 130 * scale)}
    return Case(f"{130 * scale:,.0f} systems", inputs, {}, "pa.explore(pa.read_catalogue('a.csv'))")


def perturb(folder, scale):
    inputs, draws = {"catalogue": catalogue_file(folder / "a.csv", 130)}, round(1000 * scale)
    return Case(
        f"3 × {draws:,} copies",
        inputs,
        {"draws": draws},
        f"pa.perturb(pa.read_catalogue('a.csv'), draws={draws})",
        draws,
    )


def survey(folder, n_stars):
    write_survey(folder / "survey", survey_tables(round(n_stars), 1000, secrets.randbits(32)))
    return {"survey": "survey"}


def multiplicity(folder, scale):
    expression = "pa.survey_multiplicity(pa.read_survey('survey'))"
    return Case(f"{500 * scale:,.0f} stars", survey(folder, 500 * scale), {}, expression)


def likelihood_grid(folder, scale):
    points = round(100 * scale**0.25)
    fit = "pa.survey_multiplicity(pa.read_survey('survey'), ['all_giant'], k_max=4)"
    flags = {"k_max": 4, "points": points, "profiles_only": True}
    expression = f"pa.likelihood_grid({fit}, points={points}, profiles_only=True)"
    return Case(f"{points}⁴ points", survey(folder, 200), flags, expression, points)


def predict(folder, scale):
    inputs = {"catalogue": catalogue_file(folder / "a.csv", 500 * scale)}
    return Case(f"{500 * scale:,.0f} systems", inputs, {}, "pa.predict(pa.read_catalogue('a.csv'))")


def hindcast(folder, scale):
    inputs = {"catalogue": catalogue_file(folder / "a.csv", 130 * scale)}
    return Case(f"{130 * scale:,.0f} systems", inputs, {}, "pa.hindcast(pa.read_catalogue('a.csv'))")


def simulate(folder, scale):
    flags = {"stars": round(800_000 * scale), "observe": "kepler", "seed": secrets.randbits(31)}
    expression = "pa.collection(pa.simulate('period-ratio', {stars}, observe='kepler', seed={seed}))".format(
        **flags
    )
    return Case(f"{flags['stars']:,} stars", {"model": "period-ratio"}, flags, expression, flags["stars"])


def fit(folder, scale):
    import planarch_dask as pa

    truth = pa.simulate("period-ratio", 20_000, observe="kepler", seed=secrets.randbits(31))
    truth.to_frame().to_csv(folder / "a.csv", index=False)
    flags = {
        "model": "period-ratio",
        "stars": 20_000,
        "simulations": round(400 * scale),
        "priors": {"period_break": [4, 30]},
    }
    count, expression = flags["simulations"], f"pa.fit_population('a.csv', **{flags})"
    return Case(f"{count:,} simulations", {"reference": "a.csv"}, flags, expression, count)


CASES = [
    compare,
    wed,
    iced_matrix,
    ingest,
    explore,
    perturb,
    multiplicity,
    likelihood_grid,
    predict,
    hindcast,
    simulate,
    fit,
]


def through_python(kind, case, folder, scheduler):
    (folder / "program.py").write_text(
        PROGRAM.format(distributed=scheduler == "local", expression=case.expression)
    )
    return [sys.executable, "program.py"]


def through_command(kind, case, folder, scheduler):
    words = [*PLANARCH, kind, *case.arguments.values(), "--out", "out.zarr", "--scheduler", scheduler]
    for key, value in case.flags.items():
        words.append("--" + key.replace("_", "-"))
        if value is not True:
            words += (
                [f"{name}={part}" for name, part in value.items()] if isinstance(value, dict) else [value]
            )
    return words


def through_job_file(kind, case, folder, scheduler):
    keys = {
        "kind": kind,
        **case.arguments,
        **case.flags,
        "out": "out.zarr",
        "cluster": {"scheduler": scheduler},
    }
    lines = [f"{key} = {json.dumps(value, separators=(', ', ' = '))}" for key, value in keys.items()]
    (folder / "job.toml").write_text("\n".join(lines))
    return [*PLANARCH, "run", "job.toml"]


INTERFACES = through_python, through_command, through_job_file


def measure(make_case, scale):
    """One row: seconds by interface, peak memory, and the peer."""
    kind, times, peaks = make_case.__name__.replace("_", "-"), [], []
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        case = make_case(folder, scale)
        for interface, scheduler in itertools.product(INTERFACES, ("threads", "local")):
            taken, peak = process(*interface(kind, case, folder, scheduler), cwd=folder)
            times, peaks = [*times, taken], [*peaks, peak]
            for store in folder.glob("out.zarr*"):
                shutil.rmtree(store)
        peer, _ = process(
            sys.executable, Path(__file__).with_name("peers.py").resolve(), kind, case.count, cwd=folder
        )
        unfinished = float((folder / "unfinished.txt").read_text())
    peer += unfinished
    cells = [
        f"{threads:.1f} / {cluster:.1f}" for threads, cluster in zip(times[::2], times[1::2], strict=True)
    ]
    cells += [
        f"{max(peaks[::2]):.2f} / {max(peaks[1::2]):.2f}",
        f"~{peer:,.0f}" if unfinished else f"{peer:.1f}",
    ]
    row(f"`{kind}`, {case.size}", " | ".join(cells), f"{float(f'{peer / times[2]:.2g}'):g}×")


def main():
    for make_case in CASES:
        if not sys.argv[1:] or make_case.__name__.replace("_", "-") in sys.argv:
            for scale in 0.1, 1, 10:
                measure(make_case, scale)


if __name__ == "__main__":
    main()
