"""Batch inference in PyTorch that filters each image's boxes apart, and empties the cache."""

import torch
from turns import take_turns

torch.set_grad_enabled(False)
layers = [torch.nn.Conv2d(128, 128, 3, padding=1) for _ in range(24)]
backbone = torch.nn.Sequential(*layers).cuda().half()
images = torch.randn(32, 128, 128, 128, device="cuda", dtype=torch.half)
best: list[torch.Tensor] = []


def step(cured: set[str]) -> None:
    best.clear()
    for scores in backbone(images)[:, 0].sigmoid():  # cure: cache
        if "mask" in cured:
            best.append(torch.where(scores > 0.5, scores, 0).sum())
        else:
            best.append(scores[scores > 0.5].sum())  # cure: mask
    if "cache" not in cured:
        torch.cuda.empty_cache()  # cure: cache


take_turns(step, torch.cuda.synchronize, steps=25)
