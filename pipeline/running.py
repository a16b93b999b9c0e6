"""One whole run, from a configuration to its table."""

from etils import epath

from pipeline.output import quietly, working_in
from pipeline.teamwork import as_a_team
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


@as_a_team
def run(config: Config) -> str:
    """Returns the summary to print. Imports wait until their noise has somewhere to go."""
    with quietly():
        from pipeline.capacity import Machine, require_room
        from pipeline.planning import make_plan

        plan = make_plan(config)
        require_room(plan, Machine.here(plan.cache))
    with working_in(plan.out, "pipeline run"):
        from pipeline.dag import run_pipeline
        from ttn_keras.report.table import format_results

        run_pipeline(plan)
        results = epath.Path(plan.out) / "results.json"
        # `tfx pipeline create` only registers the pipeline.
        if not results.exists():
            return ""
        table = format_results(read_document(results, Results))
    return f"{table}\nResults, models, TensorBoard events and the log are in {config.out}"
