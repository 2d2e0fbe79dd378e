"""SFT, DPO and KTO. `results`, `requirements` and `hosted` can be imported without PyTorch."""
