"""The code of our own experiments, for the scripts in paper/, a notebook and a benchmark."""
