"""Run torch repeatably, and leave its global state as it was."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from functools import cache

import torch
from threadpoolctl import ThreadpoolController
from torch import nn

from slopecast._utils import Floats

# torch's generator and thread count belong to the process, so threads take turns.
_TURN = threading.RLock()


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


@contextmanager
def _fixed_threads(n_threads: int) -> Iterator[None]:
    """Fix the thread count of torch and of BLAS, on which the order of their sums depends."""
    with _TURN, _blas().limit(limits=n_threads):
        before = torch.get_num_threads()
        torch.set_num_threads(n_threads)
        try:
            yield
        finally:
            torch.set_num_threads(before)


@contextmanager
def _stock_defaults() -> Iterator[None]:
    """Make new tensors float32, on the CPU and differentiable, whatever the user has set."""
    dtype = torch.get_default_dtype()
    # A device context slows every torch call, so it is entered only if it changes something.
    on_cpu = nullcontext() if torch.get_default_device().type == "cpu" else torch.device("cpu")
    torch.set_default_dtype(torch.float32)
    try:
        with on_cpu, torch.inference_mode(False), torch.enable_grad():
            yield
    finally:
        torch.set_default_dtype(dtype)


@contextmanager
def isolated(seed: int = 0, device: str = "cpu", n_threads: int = 1) -> Iterator[None]:
    """Fix the threads and the defaults, and seed torch inside a fork of its generators."""
    on_gpu = torch.device(device).type == "cuda"
    if on_gpu and not torch.cuda.is_available():
        raise ValueError(f'device={device!r}, but torch finds no GPU. Use device="cpu".')
    gpus = list(range(torch.cuda.device_count())) if on_gpu else []
    with (
        _fixed_threads(n_threads),
        _stock_defaults(),
        torch.random.fork_rng(devices=gpus, device_type="cuda"),
    ):
        torch.default_generator.manual_seed(seed)
        if on_gpu:
            torch.cuda.manual_seed_all(seed)
        yield


def read_weights(module: nn.Module) -> dict[str, Floats]:
    """Copy a module's weights into NumPy arrays, which pickle and move between devices."""
    return {name: value.cpu().numpy().copy() for name, value in module.state_dict().items()}


def write_weights(module: nn.Module, weights: dict[str, Floats]) -> None:
    """Load weights from `read_weights`."""
    module.load_state_dict({name: torch.tensor(value) for name, value in weights.items()})
