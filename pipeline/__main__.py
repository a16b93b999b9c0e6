"""Lets `python -m pipeline` and Bazel run the `ttn` command."""

from pipeline.cli import main

if __name__ == "__main__":
    main()
