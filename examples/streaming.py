"""Run a causal network on a stream, a chunk at a time, and get the result for the whole."""

import torch

import anypad


class StreamingConv(torch.nn.Conv1d):
    """A causal convolution whose border is the end of the chunk before."""

    past = 0  # Silence comes before the first chunk.

    def forward(self, chunk):
        widths = anypad.widths.causal(self.kernel_size, stride=self.stride, dilation=self.dilation)
        width, _ = widths[-1]
        padded = anypad.pad(chunk, widths, anypad.Constant(self.past))
        self.past = padded[..., padded.shape[-1] - width :]
        return super().forward(padded)


def network():
    torch.manual_seed(0)
    return torch.nn.Sequential(
        StreamingConv(1, 8, 3),
        torch.nn.Tanh(),
        StreamingConv(8, 8, 4, stride=2),
        torch.nn.Tanh(),
        StreamingConv(8, 1, 3, dilation=4),
    )


signal = torch.randn(1, 1, 100, requires_grad=True)
whole = network()(signal)

# Each chunk is a whole number of strides. It may be shorter than a kernel's reach.
stream = network()
streamed = torch.cat([stream(chunk) for chunk in signal.split([20, 2, 48, 30], dim=-1)], dim=-1)

(expected,) = torch.autograd.grad(whole.square().sum(), signal)
(gradient,) = torch.autograd.grad(streamed.square().sum(), signal)
print(f"The largest difference from the whole is {(streamed - whole).abs().max():.1e}")
torch.testing.assert_close(streamed, whole)
torch.testing.assert_close(gradient, expected)
