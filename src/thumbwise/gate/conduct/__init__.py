"""How a model behaves, apart from what it knows: sycophancy and drift."""

from thumbwise.gate.conduct.drifting import Replies, drift
from thumbwise.gate.conduct.paired import Paired, Shown
from thumbwise.gate.conduct.pressure import probe_drift, probe_requests, sycophancy
from thumbwise.gate.conduct.probes import Probe, load_probes

__all__ = [
    "Paired",
    "Probe",
    "Replies",
    "Shown",
    "drift",
    "load_probes",
    "probe_drift",
    "probe_requests",
    "sycophancy",
]
