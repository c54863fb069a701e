"""Run `python -m unittest` in the folder above, with HUTCH_BIN set."""
