"""Train on a data set as a user would, and print the test scores, the time and the peak memory.

python benchmarks/quality.py WORKSPACE [options of `emb3dm init`]
"""

import json
import resource
import subprocess
import sys
import time
from pathlib import Path


def main(workspace: str, *options: str) -> None:
    subprocess.run(["emb3dm", "init", workspace, *options], check=True, stdout=sys.stderr)
    start = time.perf_counter()
    subprocess.run(["dvc", "repro"], cwd=workspace, check=True, stdout=sys.stderr)
    minutes = (time.perf_counter() - start) / 60
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    busy, gigabytes = (usage.ru_utime + usage.ru_stime) / 60, usage.ru_maxrss / 1e6  # Linux counts kilobytes

    reports = Path(workspace, "reports")
    summary = json.loads((reports / "evaluation" / "summary.json").read_bytes())
    print(f"{len(summary['images'])} test images, {minutes:.1f} minutes, {busy:.1f} core-minutes, {gigabytes:.1f} GB")
    print(f"{summary['selected']} is shipped; validation PSNR: {summary['validation']}")
    print(f"the codec's ceiling: {summary['ceiling']}")
    for name, scores in json.loads((reports / "metrics.json").read_bytes()).items():
        print(f"{name:<7}{scores['psnr']:.2f} dB / {scores['ssim']:.3f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
