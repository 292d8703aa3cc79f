"""A training loop with two common stalls: a pageable non_blocking upload, and .item()."""

import torch

model = torch.nn.Sequential(
    torch.nn.Linear(4096, 4096), torch.nn.ReLU(), torch.nn.Linear(4096, 4096)
).cuda()
optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
batch = torch.ones(4096, 4096)
total = 0.0

for _ in range(20):
    with torch.cuda.nvtx.range("upload"):
        inputs = batch.to("cuda", non_blocking=True)  # expected: pageable copy
    with torch.cuda.nvtx.range("train"):
        optimizer.zero_grad()
        loss = model(inputs).square().mean()
        loss.backward()
        optimizer.step()
    with torch.cuda.nvtx.range("log"):
        total += loss.item()  # expected: explicit synchronization

print(f"mean loss {total / 20:.4f}")
