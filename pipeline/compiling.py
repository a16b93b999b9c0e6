"""Compiles a run for Kubeflow Pipelines or Vertex AI, where each component has a container."""

import importlib.util
import posixpath

from etils import epath

from pipeline.output import quietly, working_in
from schemas.config import Config
from schemas.records import SCHEMA_FILE
from ttn_keras.errors import InputError
from ttn_keras.stored import is_url, path_from


def compile_run(config: Config, image: str, file: str) -> str:
    """Returns the summary to print."""
    if not importlib.util.find_spec("kfp"):
        raise InputError("compiling for Kubeflow needs `uv sync --extra kubeflow`")
    if path_from(file).suffix not in (".yaml", ".yml", ".json"):
        raise InputError(f"{file}: must end in .yaml for Kubeflow, or .json for a Vertex job")
    with quietly():
        from tfx.orchestration.kubeflow.v2 import kubeflow_v2_dag_runner as kubeflow

        from pipeline.dag import build_pipeline
        from pipeline.planning import make_plan

        plan = make_plan(config)
        with working_in(out := epath.Path(plan.out), "pipeline run"):
            # The image has its own copy of the schema, but not under this machine's path.
            (out / "tfx").mkdir(exist_ok=True)
            (schema := out / "tfx" / SCHEMA_FILE.name).write_text(SCHEMA_FILE.read_text())
        pipeline = build_pipeline(plan, str(schema))
        options = kubeflow.KubeflowV2DagRunnerConfig(
            default_image=image, use_pipeline_spec_2_1=True
        )
        path_from(file).parent.mkdir(parents=True, exist_ok=True)
        kubeflow.KubeflowV2DagRunner(options, *posixpath.split(file)).run(pipeline)
    shared = [plan.data, plan.votes_file, plan.carry_from, plan.out, plan.cache]
    shared += [file for task in plan.tasks.values() for file in (task.labels, task.python)]
    shared += [folder for folder in plan.model.folders if not is_url(folder)]
    return (
        f"Wrote {len(pipeline.components)} components to {file}. "
        f"Every container must see: {', '.join(filter(None, shared))}"
    )
