"""Whether PyTorch needs to see what is done with tensors."""

import torch
from torch.autograd import forward_ad


def is_traced() -> bool:
    """Whether a tracer, a dispatch mode, a `torch.func` transform or forward-mode AD is active."""
    return bool(
        torch._C._len_torch_dispatch_stack()
        or torch._C._get_tracing_state()
        or torch._C._are_functorch_transforms_active()
        or forward_ad._current_level >= 0
        or torch._C._dispatch_tls_is_dispatch_key_included(torch._C.DispatchKey.PreDispatch)
    )
