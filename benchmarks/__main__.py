"""Run every benchmark, or those named: `uv run python benchmarks [NAME...]`."""

import subprocess
import sys
from pathlib import Path

folder = Path(__file__).parent
names = sys.argv[1:] or sorted({path.stem for path in folder.glob("[a-z]*.py")} - {"harness"})
for name in names:
    print(f"\n=== {name} ===", flush=True)
    subprocess.run([sys.executable, folder / f"{name}.py"], check=True)
