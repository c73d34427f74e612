"""Online simulation against the least that it could cost: drawing its inputs.

Run as: python benchmarks/online_simulation.py
"""

import time

import numpy as np

from derive.model_files import load
from numerics.online.simulation import trajectories

N, SAMPLES, ALPHA = 1500, 16, 20


def measure(name="committee", branches=3):
    """Processor seconds for simulating, and for drawing as many normal numbers into a reused buffer."""
    model = load(name)
    values = model.parameters.bind({"K": branches, "flip": 0.1, "rho0": 0.3})
    trajectories(model, values, [0.01], N, 0, range(SAMPLES))  # derives and compiles
    start = time.process_time()
    trajectories(model, values, [ALPHA], N, 0, range(SAMPLES))
    simulating = time.process_time() - start

    random, inputs = np.random.default_rng(0), np.empty((4, SAMPLES, N))
    start = time.process_time()
    for _ in range(ALPHA * N // len(inputs)):
        random.standard_normal(out=inputs)
    return simulating, time.process_time() - start


if __name__ == "__main__":
    for name, branches in (("adatron", 1), ("parity", 2), ("committee", 3)):
        simulating, drawing = measure(name, branches)
        print(f"{name} K={branches}: {simulating:.1f} s, {simulating / drawing:.2f} times the drawing alone")
