"""One whole run, from a configuration to its table."""

from pathlib import Path

from absl import logging
from etils import epath

from pipeline.output import claimed, noise_sent_to, quietly
from schemas.config import Config, Plan
from schemas.results import Results
from ttn_keras.errors import InputError
from ttn_keras.stored import read_document


def dry_run(config: Config) -> str:
    """Returns what the run would need, and writes nothing."""
    with quietly():
        from pipeline.capacity import Machine, format_needs

        plan = _plan(config)
        return format_needs(plan, Machine.here(plan.cache))


def _plan(config: Config) -> Plan:
    from pipeline.planning import make_plan

    _check_carrying(config)
    plan = make_plan(config)
    _check_carrying(plan)  # it has taken the carried run's space
    return plan


def _check_carrying(config: Config) -> None:
    from ttn_keras.training.spaces import space_of

    if config.carry_from and not space_of(config.model).can_be_carried:
        raise InputError(
            f"--carry-from: the {config.model.space} space has no shared trunk to carry; "
            f"both this run and {config.carry_from} need model.space=task"
        )


def run(config: Config) -> str:
    """Returns the summary to print. Imports wait until their noise has somewhere to go."""
    with quietly():
        from pipeline.capacity import Machine, require_room

        plan = _plan(config)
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
