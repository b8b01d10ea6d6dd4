"""What a user would write in place of `paddlegrid check`. It needs only Paddle and NumPy.

    python plain_check.py resnet18 2x3x64x64

In one process, on one release, it builds a model of `paddle.vision.models` and calls it once on one
input in each of the modes that a check runs by default: eager, AST, SOT, `jit.load`, the Predictor,
and the Predictor with oneDNN. It exports once, and holds each output against eager's.

It does none of the rest of a check:

- A crash or a hang ends it, and one mode can spoil the next.
- It does not prove that a mode ran as asked, or look for changed weights, buffers and arguments.
- It does not calibrate the weights, or notice outputs that are random or have collapsed.
- It compares nothing between releases, and opens no other release's export.
- It measures neither latency nor memory, and writes no report.
"""

import sys
import tempfile

import numpy as np
import paddle


def build(name):
    paddle.seed(0)
    model = getattr(paddle.vision.models, name)()
    model.eval()
    return model


def predict(prefix, x, *, onednn):
    suffix = ".pdmodel" if paddle.__version__.startswith("2.") else ".json"
    config = paddle.inference.Config(prefix + suffix, f"{prefix}.pdiparams")
    config.disable_glog_info()
    if onednn:
        config.enable_mkldnn()
    elif hasattr(config, "disable_mkldnn"):
        config.disable_mkldnn()
    predictor = paddle.inference.create_predictor(config)
    predictor.get_input_handle(predictor.get_input_names()[0]).copy_from_cpu(x)
    predictor.run()
    return predictor.get_output_handle(predictor.get_output_names()[0]).copy_to_cpu()


def main(name, shape):
    sizes = [int(size) for size in shape.split("x")]
    x = np.random.default_rng(0).standard_normal(sizes, "float32")
    tensor, model = paddle.to_tensor(x), build(name)
    eager = model(tensor).numpy()
    outputs = {"sot": paddle.jit.to_static(build(name), full_graph=False)(tensor).numpy()}
    converted = paddle.jit.to_static(model, [paddle.static.InputSpec(sizes)], full_graph=True)
    outputs["ast"] = converted(tensor).numpy()
    with tempfile.TemporaryDirectory() as folder:
        paddle.jit.save(converted, prefix := f"{folder}/model")
        outputs["saved"] = paddle.jit.load(prefix)(tensor).numpy()
        outputs["predictor"] = predict(prefix, x, onednn=False)
        outputs["onednn"] = predict(prefix, x, onednn=True)
    for mode, output in outputs.items():
        np.testing.assert_allclose(output, eager, atol=1e-3 * np.abs(eager).max(), err_msg=mode)


if __name__ == "__main__":
    main(*sys.argv[1:])
