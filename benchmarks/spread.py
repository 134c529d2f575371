"""The mean and standard deviation of the test scores of finished workspaces, such as those of several split seeds.

python benchmarks/spread.py WORKSPACE WORKSPACE ...
"""

import json
import sys
from pathlib import Path
from statistics import fmean, stdev


def main(*workspaces: str) -> None:
    runs = [json.loads(Path(workspace, "reports", "metrics.json").read_bytes()) for workspace in workspaces]
    for name in runs[0]:
        psnr, ssim = ([run[name][metric] for run in runs] for metric in ("psnr", "ssim"))
        print(f"{name:<7}{fmean(psnr):.2f} ± {stdev(psnr):.2f} dB / {fmean(ssim):.3f} ± {stdev(ssim):.3f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
