"""One whole run, from a configuration to its table."""

from pathlib import Path

from absl import logging
from etils import epath

from pipeline.output import claimed, noise_sent_to, quietly
from schemas.config import Config
from schemas.results import Results
from ttn_keras.stored import read_document


def dry_run(config: Config) -> str:
    """Returns what the run would need, and writes nothing."""
    with quietly():
        from pipeline.capacity import Machine, format_needs
        from pipeline.planning import make_plan

        plan = make_plan(config)
        return format_needs(plan, Machine.here(plan.cache))


def run(config: Config) -> str:
    """Returns the summary to print. Imports wait until their noise has somewhere to go."""
    with quietly():
        from pipeline.capacity import Machine, require_room
        from pipeline.planning import make_plan

        plan = make_plan(config)
        require_room(plan, Machine.here(plan.cache))
    out = Path(plan.out)
    with claimed(out, "pipeline run"), noise_sent_to(out / "run.log"):
        from pipeline.dag import run_pipeline
        from ttn_keras.report.table import format_results

        logging.set_verbosity(logging.INFO)
        run_pipeline(plan)
        results = epath.Path(out / "results.json")
        # `tfx pipeline create` only registers the pipeline.
        if not results.exists():
            return ""
        table = format_results(read_document(results, Results))
    return f"{table}\nResults, models, TensorBoard events and the log are in {config.out}"
