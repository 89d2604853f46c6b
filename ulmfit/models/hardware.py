"""Choosing the number format that this machine is quick at, and keeping its allocator out of the way."""

import ctypes
import platform
from functools import cache

import torch

from ulmfit.errors import require

PRECISIONS = {"fp32": torch.float32, "bf16": torch.bfloat16}

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3  # From glibc's malloc.h.
HAS_GLIBC = platform.libc_ver()[0] == "glibc"


def check_precision(precision: str) -> None:
    require(precision in ("auto", *PRECISIONS), f'There is no precision "{precision}". Choose auto, fp32 or bf16.')


def compute_dtype(precision: str, device: torch.device) -> torch.dtype:
    """The format of the large matrix products. Weights, the optimizer and losses are always fp32."""
    if precision == "auto":
        return torch.bfloat16 if has_fast_bf16(device) else torch.float32
    return PRECISIONS[precision]


def autocast(precision: str, device: torch.device) -> torch.autocast:
    """For another library's model, which does not choose its own formats."""
    return torch.autocast(device.type, torch.bfloat16, enabled=compute_dtype(precision, device) == torch.bfloat16)


def has_fast_bf16(device: torch.device) -> bool:
    """Whether the hardware multiplies bf16 more quickly than fp32. Emulated bf16 is several times slower."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    has = torch.cpu.get_capabilities()
    return (
        device.type == "cpu"
        and torch.backends.mkldnn.is_available()
        and bool(torch.backends.mkldnn.enabled)
        and torch.backends.cpu.get_cpu_capability() == "AVX512"
        and bool(has.get("avx512_bf16"))
        # Intel's bf16 is quick only through AMX, which virtual machines often hide.
        and bool(has.get("amx_bf16") or "Intel" not in has["cpu_name"])
    )


@cache
def reuse_freed_memory() -> None:
    """Have glibc keep freed buffers for the next step.

    By default it returns them to the system, and a third of a step goes on faulting the same pages in again.
    """
    if HAS_GLIBC:
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(M_MMAP_THRESHOLD, 2**29)
        mallopt(M_TRIM_THRESHOLD, 2**30)


def return_freed_memory() -> None:
    """Have glibc give back the buffers that it has kept so far."""
    if HAS_GLIBC:
        ctypes.CDLL(None).malloc_trim(0)
