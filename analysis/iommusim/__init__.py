"""Runs and sweeps of the iommusim simulator, for scripts and notebooks."""

from iommusim.api import run, sweep
from iommusim.errors import InputError, SimulationError

__all__ = ["InputError", "SimulationError", "run", "sweep"]
