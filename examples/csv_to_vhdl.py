"""From a log of sensor readings to VHDL: fit, test, select the hardware and export it.

It writes into the current directory. Replace the two generated CSV files with your own.
"""

import numpy as np
import pandas as pd

from bitbayes import flows


def write_synthetic_log(path, seed):
    """Write a log of a pump's three sensors to `path`, with 2% of the readings missing."""
    generator = np.random.default_rng(seed)
    means = {"healthy": (1.0, 45, 3.0), "worn": (2.4, 52, 3.3), "blocked": (1.5, 61, 4.4)}
    states = generator.choice(list(means), 1000, p=(0.7, 0.2, 0.1))
    readings = generator.normal([means[state] for state in states], (0.4, 4, 0.3)).round(2)
    readings[generator.random(readings.shape) < 0.02] = np.nan
    log = pd.DataFrame(readings, columns=["vibration", "temperature", "current"])
    log.assign(state=states).to_csv(path, index=False)


write_synthetic_log("train.csv", seed=0)
write_synthetic_log("test.csv", seed=1)

flows.fit("train.csv", label="state", output="pump.toml")
print(f"accuracy: {flows.run('pump.toml', data='test.csv', report='pump.html').accuracy:.3f}")

vary = {"machine.preset": ["tuned", "log"], "machine.fraction_bits": [3, 5]}
points = flows.sweep("pump.toml", vary=vary, data="test.csv", jobs=1).to_frame()
accurate = points[points.accuracy >= points.accuracy.max() - 0.005]
settings = accurate.sort_values("energy_pj")[list(vary)].to_dict("records")[0]
print(f"lowest energy within 0.5 points of the best accuracy: {settings}")

hardware = flows.hdl("pump.toml", settings, data="test.csv", output="vhdl", name="pump")
print(f"test bench: {hardware.testbench}")
