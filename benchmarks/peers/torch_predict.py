# /// script
# requires-python = ">=3.11"
# dependencies = ["torch==2.13.0", "numpy", "pillow"]
# ///
"""The row `predict` in eager PyTorch: our weights, and one whole pass for each task."""

from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as nn

from benchmarks.side import Work, serve

SIDE = 192
MEAN = torch.tensor([0.485, 0.456, 0.406])[:, None, None]
DEVIATION = torch.tensor([0.229, 0.224, 0.225])[:, None, None]
FACING_THE_CAMERA = torch.tensor([0, 0, -0.5])[:, None, None]
# In the order of their codes: each task's channels, and how its raw values become physical ones.
TASKS = {
    "edge_semantic": (1, torch.sigmoid),
    "segment_semantic": (40, lambda raw: raw.max(1, keepdim=True).indices),
    "normal": (3, lambda raw: nn.normalize(raw + FACING_THE_CAMERA)),
    "depth_zbuffer": (1, lambda raw: 2.5 * raw.clamp(-5, 5).exp()),
}


class Network:
    """A ResNet-18 and TSN's decoder, in channels-last order."""

    def __init__(self, folder: Path) -> None:
        self.weights = {}
        for file in "resnet.npz", "weights.npz":
            for name, array in np.load(folder / file).items():
                weight = torch.from_numpy(array)
                if name.endswith("kernel"):
                    weight = weight if weight.ndim == 4 else weight[None, None]
                    weight = weight.permute(3, 2, 0, 1).clone(memory_format=torch.channels_last)
                self.weights[name] = weight

    def conv(self, name: str, x: Tensor, stride: int = 1) -> Tensor:
        kernel, bias = self.weights[f"{name}/kernel"], self.weights.get(f"{name}/bias")
        return nn.conv2d(x, kernel, bias, stride, kernel.shape[-1] // 2)

    def conv_and_norm(self, name: str, x: Tensor, stride: int = 1) -> Tensor:
        parts = "moving_mean", "moving_variance", "gamma", "beta"
        weights = (self.weights[f"{name}_bn/{part}"] for part in parts)
        return nn.batch_norm(self.conv(f"{name}_conv", x, stride), *weights)

    def taps(self, image: Tensor) -> list[Tensor]:
        """Coarsest first."""
        x, taps = nn.max_pool2d(self.conv_and_norm("conv1", image, 2).relu_(), 3, 2, 1), []
        for stack in range(4):
            for block in range(2):
                name, stride = f"stack{stack}_block{block}", 2 if stack and not block else 1
                shortcut = self.conv_and_norm(f"{name}_0", x, 2) if stride == 2 else x
                x = self.conv_and_norm(f"{name}_1", x, stride).relu_()
                x = self.conv_and_norm(f"{name}_2", x).add_(shortcut).relu_()
            taps.append(self.conv(f"encoder0/narrowing{3 - stack}", x))
        return taps[::-1]

    def modulations(self, task: int) -> Tensor:
        def dense(name: str, x: Tensor) -> Tensor:
            matrix, bias = (self.weights[f"code_embedding/{name}/{p}"] for p in ("matrix", "bias"))
            return x @ matrix * (2 / len(matrix)) ** 0.5 + bias

        x = self.weights["code_embedding/codes"][task]
        for layer in range(8):
            x = nn.leaky_relu(dense(f"hidden{layer}", x), 0.2)
        return dense("modulations", x)

    def __call__(self, image: Tensor, task: int, channels: int) -> Tensor:
        widths = 96, 48, 32, 16, 64, 48, 32
        modulations = iter(self.modulations(task).split([2 * width for width in widths]))

        def block(name: str, x: Tensor) -> Tensor:
            scale, shift = next(modulations).chunk(2)
            x = self.conv(f"decoder0/{name}/linear", x)
            # With a group for each channel this is instance norm, and it stays channels-last.
            return nn.leaky_relu_(nn.group_norm(x, len(scale), 1 + scale, shift), 0.01)

        x, *skips = [block(f"tap{index}", tap) for index, tap in enumerate(self.taps(image))]
        for index, skip in enumerate(skips):
            x = nn.interpolate(x, scale_factor=2, mode="bilinear", align_corners=True)
            x = block(f"merge{index}", torch.cat([x, skip], 1))
        pixels = self.conv("decoder0/head", x).permute(0, 2, 3, 1)
        pooled = nn.adaptive_avg_pool1d(pixels.flatten(1, 2), channels)
        return pooled.unflatten(1, pixels.shape[1:3]).permute(0, 3, 1, 2)


def set_up(folder: Path) -> Work:
    network, photos = Network(folder), np.load(folder / "photos.npy")

    @torch.inference_mode()
    def predict() -> dict[str, np.ndarray]:
        pixels = torch.from_numpy(photos).permute(0, 3, 1, 2)
        square = nn.interpolate(pixels.float(), SIDE, mode="bilinear", antialias=True).round()
        image, outputs = (square / 255 - MEAN) / DEVIATION, {}
        for task, (name, (channels, decode)) in enumerate(TASKS.items()):
            raw = nn.interpolate(network(image, task, channels), photos.shape[1:3], mode="bilinear")
            outputs[name] = decode(raw).permute(0, 2, 3, 1).numpy()
        return outputs

    def work() -> None:
        predict()

    np.savez(folder / "baseline.npz", **predict())
    return work


if __name__ == "__main__":
    serve(set_up)
