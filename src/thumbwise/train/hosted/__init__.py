"""Training on Together's machines. Nothing here imports PyTorch."""
