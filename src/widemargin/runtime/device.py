"""A GPU, or PyTorch's stand-in for one. Only this file knows PyTorch; the rest use `xp`."""

import math
import re
from functools import cache
from types import SimpleNamespace
from typing import Any

import numpy as np

from widemargin.runtime.arrays import Array

NAMES = re.compile(r"cuda(:\d+)?|torch:cpu")
STAND_IN_BYTES = 16 * 10**9
WORTH_PINNING = 1 << 15  # bytes


class Device:
    def __init__(self, name: str) -> None:
        if not NAMES.fullmatch(name):
            raise ValueError(
                f"device must be 'cpu', 'cuda', 'cuda:N' or 'torch:cpu'; got {name!r}."
            )
        try:
            import torch
            from array_api_compat import torch as xp
        except ModuleNotFoundError as error:
            raise ImportError(
                f"device={name!r} needs {error.name}. Install widemargin with its extra 'gpu', or "
                "set device='cpu'."
            ) from error
        self.name, self._torch, self.place = name, torch, torch.device(name.removeprefix("torch:"))
        self.xp: Any = xp
        self._is_gpu = self.place.type == "cuda"
        if self._is_gpu and (count := torch.cuda.device_count()) <= (self.place.index or 0):
            raise RuntimeError(
                f"device={name!r} needs a CUDA GPU, and PyTorch {torch.__version__} finds {count}. "
                "To use the CPU, set device='cpu'."
            )
        self.bytes = torch.cuda.mem_get_info(self.place)[1] if self._is_gpu else STAND_IN_BYTES
        self.tile: int = min(1 << 27, self.bytes // 128) if self._is_gpu else 1 << 19  # numbers
        # For `definitions.formula`. They overwrite their argument, so that a tile is never copied.
        self.functions = SimpleNamespace(
            exp2=torch.Tensor.exp2_,
            exp2m1=lambda x: x.mul_(math.log(2)).expm1_(),
            pow=torch.Tensor.pow_,
            tanh=torch.Tensor.tanh_,
        )

    def put(self, values: Any) -> Array:
        """An array on the device. One from NumPy is copied."""
        if not isinstance(values, np.ndarray):
            return values
        return self._torch.tensor(np.ascontiguousarray(values), device=self.place)

    def get(self, values: Any) -> Any:
        """An array in NumPy. It waits for the device."""
        if not isinstance(values, self._torch.Tensor):
            return values
        pinned = self._is_gpu and values.nbytes > WORTH_PINNING
        here = self._torch.empty(values.shape, dtype=values.dtype, device="cpu", pin_memory=pinned)
        return here.copy_(values).numpy()

    def rounds_single_properly(self) -> bool:
        """A program can tell PyTorch to multiply float32 matrices with fewer digits, as in TF32."""
        xp = self.xp
        ones = xp.eye(256, dtype=xp.float32, device=self.place)
        every_digit = (1 + 2.0**-23) * ones
        return bool(xp.all(every_digit @ ones == every_digit))


@cache
def device_named(name: str) -> Device | None:
    """None stands for this machine's own compiled code."""
    return None if name == "cpu" else Device(name)
