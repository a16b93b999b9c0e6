"""No cluster is at hand, so these tests play Kubeflow's part: they read the compiled file, and
start its containers' commands as local processes."""

import functools
import graphlib
import importlib.util
import json
import multiprocessing
import runpy
import subprocess
import sys
from types import SimpleNamespace

import pytest
import yaml
from etils import epath

from pipeline.cli import main
from pipeline.dag import build_pipeline
from schemas.config import Plan
from schemas.records import SCHEMA_FILE
from tests.runs import BIN, read_results
from ttn_keras.data.records import Manifest

IMAGE = "example/ttn:test"
AWKWARD = "out {{$.inputs}} $(HOME) $$"


def command(*arguments):
    with pytest.raises(SystemExit) as stopped:
        main(["ttn", "pipeline", "compile", "--image", IMAGE, *map(str, arguments)])
    return stopped.value.code


@pytest.fixture(scope="module")
def compiled(rendered_data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("kubeflow")
    file, out = folder / "specs" / "ttn.yaml", folder / AWKWARD
    flags = "--preset", "smoke", "--data", rendered_data, "--targets", "normal,depth_zbuffer"
    assert command(file, *flags, "--labels", 0, "--out", out) == 0
    spec = yaml.safe_load(file.read_text())
    return SimpleNamespace(spec=spec, tasks=spec["root"]["dag"]["tasks"], out=out)


def parameters(task):
    given = task.get("inputs", {}).get("parameters", {})
    return {name: value["runtimeValue"]["constant"] for name, value in given.items()}


def wiring(task):
    inputs = task["inputs"].get("artifacts", {}).items()
    sources = {name: source["taskOutputArtifact"] for name, source in inputs}
    return {name: (s["producerTask"], s["outputArtifactKey"]) for name, s in sources.items()}


def run_task(compiled, name, folder, made, launch):
    """Adds the task's output artifacts to `made`, as Kubeflow would record them."""
    task = compiled.tasks[name]
    component = compiled.spec["components"][task["componentRef"]["name"]]
    container = compiled.spec["deploymentSpec"]["executors"][component["executorLabel"]][
        "container"
    ]
    outputs = {
        key: {"name": f"{name}/{key}", "uri": str(folder / name / key), "type": o["artifactType"]}
        for key, o in component.get("outputDefinitions", {}).get("artifacts", {}).items()
    }
    report = folder / name / "executor_output.json"
    invocation = {
        "inputs": {
            "parameterValues": parameters(task),
            "artifacts": {key: {"artifacts": [made[at]]} for key, at in wiring(task).items()},
        },
        "outputs": {
            "artifacts": {key: {"artifacts": [output]} for key, output in outputs.items()},
            "outputFile": str(report),
        },
    }
    arguments = [json.dumps(invocation) if a == "{{$}}" else a for a in container["args"]]
    launch([*container["command"], *arguments])
    for key, written in json.loads(report.read_text()).get("artifacts", {}).items():
        made[name, key] = outputs[key] | written["artifacts"][0]


def test_the_spec_has_every_component_and_edge(compiled):
    plan = Plan.model_validate_json(parameters(compiled.tasks["Ingest"])["plan_json"])
    nodes = build_pipeline(plan).components
    assert {name: wiring(task) for name, task in compiled.tasks.items()} == {
        node.id: {key: (c.producer_component_id, c.output_key) for key, c in node.inputs.items()}
        for node in nodes
    }
    upstream = {name: task.get("dependentTasks", []) for name, task in compiled.tasks.items()}
    assert upstream["Gather_0"] == ["Evaluator_depth_zbuffer", "Evaluator_normal"]
    assert list(graphlib.TopologicalSorter(upstream).static_order())[-1] == "Publisher"
    executors = compiled.spec["deploymentSpec"]["executors"].values()
    assert [executor["container"]["image"] for executor in executors] == [IMAGE] * len(nodes)


def test_a_users_text_cannot_pass_for_a_placeholder(compiled):
    text = parameters(compiled.tasks["Publisher"])["plan_json"]
    assert "{{" not in text and "$" not in text
    assert Plan.model_validate_json(text).out == str(compiled.out)


def test_the_schema_lies_where_containers_can_read_it(compiled):
    copy = compiled.out / "tfx" / SCHEMA_FILE.name
    assert parameters(compiled.tasks["ImportSchemaGen"]) == {"schema_file": str(copy)}
    assert copy.read_text() == SCHEMA_FILE.read_text()


def test_the_first_containers_command_runs_in_a_fresh_process(compiled, tmp_path):
    def launch(words):
        subprocess.run([BIN / words[0], *words[1:]], check=True, cwd=tmp_path)

    run_task(compiled, "Ingest", tmp_path, made := {}, launch)
    folder = json.loads(made["Ingest", "records"]["metadata"]["folders"])["records"]
    assert len(Manifest.load(epath.Path(folder)).ids["train"]) == 24


def test_bad_requests_get_one_line(tmp_path, monkeypatch, capsys):
    assert command(tmp_path / "ttn.txt", "--out", tmp_path / "out") == 2
    assert "ttn.txt: must end in .yaml" in capsys.readouterr().err
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    assert command(tmp_path / "ttn.yaml", "--out", tmp_path / "out") == 2
    assert capsys.readouterr().err.endswith("needs `uv sync --extra kubeflow`\n")
    assert not list(tmp_path.iterdir())


@pytest.mark.slow
def test_every_component_runs_in_a_process_of_its_own(compiled, tmp_path, monkeypatch):
    """Each is forked from one that has imported TFX and none of our code, which saves minutes."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["tfx.components"])

    def launch(words):
        _, _, module, *arguments = words
        monkeypatch.setattr(sys, "argv", [module, *arguments])  # the child inherits it
        run = functools.partial(runpy.run_module, module, run_name="__main__")
        (process := context.Process(target=run)).start()
        process.join()
        assert process.exitcode == 0

    upstream = {name: task.get("dependentTasks", []) for name, task in compiled.tasks.items()}
    made = {}
    for name in graphlib.TopologicalSorter(upstream).static_order():
        run_task(compiled, name, tmp_path, made, launch)
    assert {row["task"] for row in read_results(compiled.out)["rows"]} == {
        "normal",
        "depth_zbuffer",
    }
    assert (compiled.out / "report.html").exists()
