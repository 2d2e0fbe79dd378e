"""Local weights spread over a Ray cluster. Only `engine.py` needs Ray to be imported."""
