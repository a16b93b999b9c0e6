"""The pipeline for TFX's own command line, which passes no arguments:

    tfx pipeline create --engine local --pipeline_path pipeline/runner.py
    tfx run create --engine local --pipeline_name ttn

It runs the demo, or the config file that the variable TTN_CONFIG names.
"""

import os

from pipeline.cli import main

if __name__ == "__main__":
    config = os.environ.get("TTN_CONFIG")
    main(["ttn", "pipeline", "run", *(["--config", config] if config else [])])
