"""Thumbwise beside the tools that people use now: `make bench`, or `python -m benchmarks.peers`."""
