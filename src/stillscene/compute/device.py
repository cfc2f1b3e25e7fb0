"""Choose between the CPU and CUDA, which is imported only when it is needed."""

from importlib.util import find_spec
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stillscene.compute.base import Device, DeviceError, is_on_gpu
from stillscene.compute.cpu import Cpu


def open_device(name: str, threads: int | None = None) -> Device:
    """Return the device called "cpu" or "cuda", or raise `DeviceError`."""
    if name == "cpu":
        return Cpu(threads)
    if find_spec("numba_cuda") is None:
        raise DeviceError("CUDA needs an extra package: pip install 'stillscene[cuda]'")
    try:
        from stillscene.compute.cuda import Cuda
    except (ImportError, AttributeError) as error:
        reason = str(error).partition("\n")[0]
        raise DeviceError(f"CUDA cannot start ({reason}): reinstall 'stillscene[cuda]'") from error
    return Cuda()


def on_host(array: Any) -> NDArray[Any]:
    """Return an array as NumPy's, copying it if it is on a GPU."""
    if isinstance(array, np.ndarray) or not is_on_gpu(array):
        return np.asarray(array)
    from stillscene.compute.cuda import copy_to_host

    return copy_to_host(array)
