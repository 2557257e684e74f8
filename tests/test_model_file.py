"""A model is what it claims to be: finite, run as its graph says, and whole."""

import shutil

import numpy as np
import onnx
import pytest
from onnx import numpy_helper
from onnx.helper import make_attribute, make_node

from gazecast_train import onnx_file
from gazecast_train.network import Network, Shape
from harness import ROOT, refusal, replay, run
from play import Rig, approach, frames, lab_log, stop

ENGINES = ["native", "ort", "tract"]


@pytest.fixture
def model():
    return onnx.load(ROOT / "models/vit.onnx")


@pytest.fixture(scope="module")
def log(tmp_path_factory):
    path = tmp_path_factory.mktemp("play") / "log.csv"
    path.write_text(lab_log(frames(30)))
    return path


def saved(model, folder, **options):
    folder.mkdir(exist_ok=True)
    onnx.save(model, folder / "model.onnx", **options)
    return folder / "model.onnx"


def check(path, engine="auto"):
    return "serve", "--check", "--model", path, "--engine", engine


def first(model, operator):
    return next(node for node in model.graph.node if node.op_type == operator)


def maker(model, name):
    return next(node for node in model.graph.node if name in node.output)


def set_weight(model, name, index, value):
    tensor = next(tensor for tensor in model.graph.initializer if tensor.name == name)
    values = numpy_helper.to_array(tensor).copy()
    values[index] = value
    tensor.CopyFrom(numpy_helper.from_array(values, name))


def set_attribute(node, name, value):
    kept = [attribute for attribute in node.attribute if attribute.name != name]
    node.ClearField("attribute")
    node.attribute.extend([*kept, make_attribute(name, value)])


def set_fact(model, key, change):
    entry = next(entry for entry in model.metadata_props if entry.key == f"gazecast.{key}")
    entry.value = change(entry.value)


def after_logits(model, *nodes):
    """Adds nodes that make `logits` from `usual`, which is what the logits were."""
    last = maker(model, "logits")
    last.name = last.output[0] = "usual"
    model.graph.node.extend(nodes)


def constant(name, value):
    return make_node("Constant", [], [name], value=numpy_helper.from_array(np.asarray(value)))


@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf])
@pytest.mark.parametrize("name", ["embed.weight", "layers.1.key.bias", "head.weight"])
def test_a_weight_that_is_not_finite_is_named(model, tmp_path, log, name, value):
    set_weight(model, name, -1, value)
    path = saved(model, tmp_path)
    for command in [*(check(path, engine) for engine in ENGINES), ("eval", log, "--model", path)]:
        message = refusal(*command)
        assert "not finite" in message and name in message


@pytest.mark.parametrize("kind", [np.float16, np.float32, np.float64])
def test_a_constant_that_is_not_finite_is_refused_unless_it_is_a_mask(model, tmp_path, kind):
    model.graph.node.append(constant("extra", np.array([0, -np.inf], kind)))
    assert "valid" in run(*check(saved(model, tmp_path)))
    model.graph.node[-1].CopyFrom(constant("extra", np.array([1, -np.inf], kind)))
    assert "value 1 of a constant is -inf" in refusal(*check(saved(model, tmp_path)))


@pytest.mark.parametrize("channel", [2, 5, 15, 17 + 9])
def test_outputs_that_are_not_finite_with_one_kind_of_object_are_refused(model, tmp_path, channel):
    after_logits(
        model,
        constant("channel", -np.eye(34, dtype="f4")[channel]),
        make_node("Mul", ["state", "channel"], ["objects"]),
        make_node("ReduceSum", ["objects"], ["minus_count"], keepdims=0),
        make_node("Sqrt", ["minus_count"], ["root"]),
        make_node("Add", ["usual", "root"], ["logits"]),
    )
    message = refusal(*check(saved(model, tmp_path)))
    for engine in ("ort", "tract"):
        assert f"the {engine} engine cannot load: it failed on a trial state: the model gave logits" in message


def test_finite_weights_that_overflow_are_refused(model, tmp_path):
    set_weight(model, "embed.weight", 3 * 34 + 7, 3e38)
    assert "not finite" in refusal(*check(saved(model, tmp_path), "native"))


@pytest.mark.parametrize("value", ["NaN", "Infinity", "1e999", "1e39"])
def test_a_condensed_model_that_is_not_finite_is_refused(model, tmp_path, value):
    def spoil(text):
        before, after = text.split('"values": [', 1)
        return f'{before}"values": [{value},{after.split(",", 1)[1]}'

    set_fact(model, "condensed", spoil)
    assert "the condensed model in model.onnx" in refusal(*check(saved(model, tmp_path)))


def relu(model):
    node = first(model, "Gelu")
    node.op_type = "Relu"
    node.ClearField("attribute")


def hotter(model):
    scale = [node for node in model.graph.node if node.op_type == "Mul"][-1].input[1]
    maker(model, scale).CopyFrom(constant(scale, np.float32(0.25)))


def rewired(model):
    first(model, "LayerNormalization").input[1] = "norm.weight"


def divided_the_other_way(model):
    node = maker(model, "rollout")
    node.input[:] = node.input[::-1]


EDITS = {
    "is the operator Relu, where the kernel has the operator Gelu": relu,
    'approximate = "none"': lambda model: first(model, "Gelu").ClearField("attribute"),
    "axis = 2": lambda model: set_attribute(first(model, "Softmax"), "axis", 2),
    "epsilon = 0.1": lambda model: set_attribute(first(model, "LayerNormalization"), "epsilon", 0.1),
    "where the kernel has 0.1": lambda model: set_fact(model, "layer_norm_epsilon", lambda _: "0.1"),
    "is the constant [0.25]": hotter,
    "where the kernel has the constant": lambda model: set_fact(model, "heads", lambda _: "4"),
    "where the kernel has the initializer layers.0.norm1.weight": rewired,
    "is the operator ReduceSum": divided_the_other_way,
    "is the operator Neg": lambda model: after_logits(model, make_node("Neg", ["usual"], ["logits"])),
    "Gelu of own": lambda model: setattr(first(model, "Gelu"), "domain", "own"),
    "has 2 inputs": lambda model: first(model, "LayerNormalization").input.pop(),
    "operator set 12": lambda model: setattr(model.opset_import[0], "version", 12),
    'defines "cls" twice': lambda model: model.graph.node.append(constant("cls", np.zeros(48, "f4"))),
}


@pytest.mark.parametrize("cause", EDITS)
def test_the_native_kernel_refuses_an_edited_graph(model, tmp_path, cause):
    EDITS[cause](model)
    assert cause in refusal(*check(saved(model, tmp_path), "native"))


def test_auto_runs_an_edited_graph_on_another_engine_and_says_why(model, tmp_path, log, serve):
    relu(model)
    path = saved(model, tmp_path)
    daemon = serve("--model", path)
    assert daemon.ask("status")["engine"] != "native" and "Relu" in daemon.log.read_text()
    auto, tract, usual = (
        np.array([message["choice"] for message in replay(log, *flags, topic="attention")])
        for flags in (["--model", path], ["--model", path, "--engine=tract"], [])
    )
    assert np.abs(auto - tract).max() < 1e-4 < np.abs(auto - usual).max()


def test_the_native_kernel_takes_a_graph_that_was_saved_again(model, tmp_path, log):
    model = onnx.shape_inference.infer_shapes(onnx.version_converter.convert_version(model, 21))
    graph = model.graph
    for node in [node for node in graph.node if node.op_type == "Constant"][::2]:
        graph.initializer.append(numpy_helper.from_array(numpy_helper.to_array(node.attribute[0].t), node.output[0]))
        graph.node.remove(node)
    for tensor in graph.initializer:
        values = numpy_helper.to_array(tensor)
        tensor.CopyFrom(onnx.helper.make_tensor(tensor.name, tensor.data_type, values.shape, values.ravel().tolist()))
    names = {node.output[0]: f"/renamed/{index}" for index, node in enumerate(graph.node) if "_" in node.output[0]}
    for node in graph.node:
        node.input[:] = [names.get(name, name) for name in node.input][:: -1 if node.op_type == "Add" else 1]
        node.output[:] = [names.get(name, name) for name in node.output]
    first(model, "Softmax").ClearField("attribute")
    set_attribute(first(model, "Reshape"), "allowzero", 0)
    after_logits(model, make_node("Identity", ["usual"], ["logits"]), make_node("Neg", ["usual"], ["unused"]))
    assert run("replay", log, "--model", saved(model, tmp_path), "--engine=native") == run("replay", log)


@pytest.mark.parametrize("shape", [Shape(2, 1, 4, 1), Shape(2, 3, 36, 50), Shape(2, 20, 20, 7), Shape(2, 4, 96, 256)])
def test_the_native_kernel_takes_what_training_writes(tmp_path, shape):
    onnx_file.write(Network(shape), tmp_path / "own.onnx", {})
    assert "on the native engine" in run(*check(tmp_path / "own.onnx"))


def in_two_files(model, folder, **options):
    return saved(model, folder, save_as_external_data=True, location="weights.bin", size_threshold=0, **options)


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("one_data_file", [True, False])
def test_weights_in_other_files_give_the_same_predictions(model, tmp_path, log, engine, one_data_file):
    path = in_two_files(model, tmp_path, all_tensors_to_one_file=one_data_file, convert_attribute=one_data_file)
    found = run("replay", log, "--engine", engine, "--model", path.name, cwd=tmp_path)
    assert found == run("replay", log, "--engine", engine)


def test_weights_in_a_second_file_are_hashed_and_recorded(model, tmp_path, serve):
    set_weight(model, "head.bias", 0, 3)
    whole = serve("--model", saved(model, tmp_path / "one")).ask("status")["model"]["sha256"]
    daemon = serve("--model", in_two_files(model, tmp_path / "two"), "--record", tmp_path / "run.mcap")
    assert daemon.ask("status")["model"]["sha256"] == whole
    assert len(Rig(daemon).play(approach()).finish()) == 1
    stop(daemon)
    shutil.rmtree(tmp_path / "two")
    assert "verified: 2 messages" in run("replay", "--verify", tmp_path / "run.mcap")


def test_a_data_file_that_is_short_or_missing_is_named(model, tmp_path):
    path, data = in_two_files(model, tmp_path), tmp_path / "weights.bin"
    data.write_bytes(data.read_bytes()[:-1])
    assert f"{data} is cut short" in refusal(*check(path))
    data.unlink()
    assert f"{data} is missing" in refusal(*check(path))


def test_a_data_file_outside_the_folder_is_refused(model, tmp_path):
    path, moved = in_two_files(model, tmp_path / "inner"), tmp_path / "weights.bin"
    (path.parent / "weights.bin").rename(moved)
    (path.parent / "link.bin").symlink_to(moved)
    for location in ("../weights.bin", str(moved), "link.bin"):
        for tensor in model.graph.initializer:
            next(entry for entry in tensor.external_data if entry.key == "location").value = location
        path.write_bytes(model.SerializeToString())
        assert "outside the model's folder" in refusal(*check(path))


def test_eval_uses_cuda_only_when_asked_and_then_says_if_it_fails(log):
    import onnxruntime

    assert "native" in run("eval", log, "--json")
    if "CUDAExecutionProvider" not in onnxruntime.get_available_providers():
        assert "the cuda engine cannot load" in refusal("eval", log, "--engine=cuda")
