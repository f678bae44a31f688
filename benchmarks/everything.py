"""Every benchmark in turn, as the tables of docs/performance.md. It takes about an hour on two idle cores.

PLANARCH_DATA must hold the data sets, or the network must be there to fetch them.
"""

import subprocess
import sys
from pathlib import Path

AGAINST_PEERS = ["distances", "verdict", "iced_matrix", "sweeps", "cluster", "reading", "explore"]
AGAINST_PEERS += ["multiplicity", "dynamite", "population"]
TABLES = {
    ("Job", "Python", "Command", "Job file", "GB", "Peer", "Peer / command"): ["interfaces"],
    ("Job", "Measured", "Target"): AGAINST_PEERS,
}

if __name__ == "__main__":
    for header, scripts in TABLES.items():
        print(f"\n| {' | '.join(header)} |\n{'|---' * len(header)}|", flush=True)
        for script in scripts:
            subprocess.run([sys.executable, Path(__file__).with_name(f"{script}.py")], check=True)
