"""Run as a cell before a notebook, it notes what that trains on. Sums ignore layout and the order of batches."""

import torch as _torch


class _Witness:
    LOSSES = "cross_entropy nll_loss mse_loss l1_loss binary_cross_entropy binary_cross_entropy_with_logits".split()

    def __init__(self):
        self.steps, self.depth, self.inputs, self.targets = 0, 0, [0, 0.0], [0, 0.0]
        _torch.nn.modules.module.register_module_forward_pre_hook(self.enter)
        _torch.nn.modules.module.register_module_forward_hook(self.leave, always_call=True)
        for name in self.LOSSES:
            self.watch(_torch.nn.functional, name, lambda args: self.note(self.targets, args[1:2]))
        self.watch(_torch.autograd, "backward", lambda args: setattr(self, "steps", self.steps + 1))

    def note(self, total, values):
        for value in values:
            if isinstance(value, _torch.Tensor) and not value.requires_grad and not value.is_sparse:
                total[0] += value.numel()
                total[1] += round(float(value.detach().cpu().double().abs().sum()), 1)

    def enter(self, module, args):
        if not self.depth and next(module.parameters(), None) is not None:
            self.note(self.inputs, args[:1])
        self.depth += 1

    def leave(self, module, args, output):
        self.depth -= 1

    def watch(self, owner, name, look):
        real = getattr(owner, name)

        def watched(*args, **kwargs):
            look(args)
            return real(*args, **kwargs)

        setattr(owner, name, watched)

    def summary(self):
        return [self.steps, *([count, f"{total:.3g}"] for count, total in (self.inputs, self.targets))]


_witness = _Witness()
