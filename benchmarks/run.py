"""Every benchmark, or the named ones, each in its own process. The output is Markdown."""

import subprocess
import sys
from pathlib import Path

NAMES = (
    "rankings first_runs ballots purchases paper choices hierarchical constraints design "
    "recommending readers report scale features clients figures count defaults kernels"
)

if __name__ == "__main__":
    for name in sys.argv[1:] or NAMES.split():
        print(f"## {name}\n", flush=True)
        subprocess.run([sys.executable, Path(__file__).with_name(f"{name}.py")], check=True)
