"""Training in PyTorch on spectrograms that a single worker computes."""

import numpy
import torch
from turns import VARIANTS, take_turns

BINS = 1024


class Clips(torch.utils.data.Dataset):
    def __len__(self) -> int:
        return 10**6

    def __getitem__(self, index: int) -> torch.Tensor:
        sound = numpy.random.default_rng(index).standard_normal((64, 2 * BINS))
        return torch.from_numpy(abs(numpy.fft.rfft(sound))[:4, :BINS].astype(numpy.float32))


loaders = {
    many: iter(
        torch.utils.data.DataLoader(
            Clips(), 16, num_workers=6 if many else 1, multiprocessing_context="fork"
        )
    )
    for many in {"workers" in variant for variant in VARIANTS}
}
layers = [torch.nn.Linear(BINS, BINS) for _ in range(6)]
model = torch.nn.Sequential(*layers).cuda()
optimizer = torch.optim.SGD(model.parameters(), 1e-6)
losses: list[object] = []


def step(cured: set[str]) -> None:
    batch = next(loaders["workers" in cured])  # cure: workers
    frames = batch.to("cuda", non_blocking=True).repeat(128, 1, 1)
    loss = (model(frames) - frames).square().mean()
    loss.backward()
    optimizer.step()
    optimizer.zero_grad()
    losses.append(loss.detach() if "log" in cured else loss.item())  # cure: log


take_turns(step, torch.cuda.synchronize, steps=40)
