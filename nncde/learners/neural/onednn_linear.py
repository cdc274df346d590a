"""Products of stacked matrices through oneDNN, which is twice as fast as `bmm` on some CPUs."""

import torch
from torch import Tensor

# In narrower layers, the overhead of one call per member outweighs the faster product.
_MIN_WIDTH = 128
# The call is private to torch. It gains only through AVX-512, which MKL does not use on AMD.
_HAS_KERNEL = torch.backends.cpu.get_cpu_capability() == "AVX512" and hasattr(
    torch.ops.mkldnn, "_linear_pointwise"
)


def _multiply_members(left: Tensor, right: Tensor, bias: Tensor | None = None) -> Tensor:
    """Multiply the matrices of each member. If `bias` is given, add it and apply ReLU."""
    activation = "none" if bias is None else "relu"
    products = []
    for member in range(len(left)):
        member_bias = None if bias is None else bias[member, 0]
        products.append(
            torch.ops.mkldnn._linear_pointwise(
                left[member], right[member].T, member_bias, activation, [], ""
            )
        )
    return products[0][None] if len(products) == 1 else torch.stack(products)


def _should_use_onednn(right: Tensor) -> bool:
    is_wide = right.shape[2] >= _MIN_WIDTH
    return _HAS_KERNEL and is_wide and right.is_cpu and right.dtype == torch.float32


def multiply_stacks(left: Tensor, right: Tensor) -> Tensor:
    """Compute `torch.bmm`. Autograd does not support the oneDNN path."""
    return _multiply_members(left, right) if _should_use_onednn(right) else torch.bmm(left, right)


def apply_relu_layer(values: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    """Map values (M, N, inputs) by weights (M, inputs, outputs) and biases (M, 1, outputs)."""
    if _should_use_onednn(weight):
        return _multiply_members(values, weight, bias)
    return torch.baddbmm(bias, values, weight).relu_()
