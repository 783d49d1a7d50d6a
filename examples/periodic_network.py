"""Train a small network on a cylinder: periodic across, with walls whose value it must learn."""

import torch

import anypad
import anypad.nn


def truth(u):
    """One smoothing step between walls that are held at 0.7."""
    p = anypad.pad(u, 1, {2: anypad.Constant(0.7), 3: "wrap"}, axis=(2, 3))
    return (p[..., 2:, 1:-1] + p[..., :-2, 1:-1] + p[..., 1:-1, 2:] + p[..., 1:-1, :-2]) / 4


torch.manual_seed(0)
wall = torch.nn.Parameter(torch.tensor(0.0))
network = torch.nn.Sequential(
    anypad.nn.Conv2d(1, 4, 3, padding=1, padding_mode={2: anypad.Constant(wall), 3: "circular"}),
    anypad.nn.Conv2d(4, 1, 1),
)
optimizer = torch.optim.Adam(network.parameters(), 0.02)
for _ in range(300):
    u = torch.randn(16, 1, 6, 8)
    loss = (network(u) - truth(u)).square().mean()
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()

print(f"loss {loss:.1e}; the walls are at {network.state_dict()['0.boundary.0']:.3f}")
assert loss < 1e-5
assert abs(wall - 0.7) < 0.01
