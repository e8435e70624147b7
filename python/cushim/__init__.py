"""What pytest, PyTorch and Triton need on the simulated GPU. Programs do not import it: see startup.py."""
