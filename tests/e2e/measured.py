"""Helpers for the tests of validate and calibrate: a tiny experiment, and tables of its "measurements"."""

import functools
import json

from program import call, sets

RUN = """\
platform: cascade-lake
workload: {kind: dma, direction: write, transfer_size: 256, window: 8MiB, pattern: random}
run: {warmup: 50us, duration: 200us}
"""
HEADER = "figure,experiment,x,protection,metric,value\n"


@functools.cache
def simulate(size, protection="linux-strict", *keys):
    flags = sets(f"workload.transfer_size={size}", f"protection={protection}", *keys)
    return json.loads(call("run", "-", *flags, "--format", "json", input=RUN).stdout)["metrics"]


def table(experiment, rows):
    """Each row is x, protection, metric and value."""
    return HEADER + "".join(f"1a,{experiment},{','.join(map(str, row))}\n" for row in rows)
