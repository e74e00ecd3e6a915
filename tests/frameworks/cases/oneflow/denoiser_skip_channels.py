# %%
import oneflow as flow
import oneflow.nn as nn
import oneflow.nn.functional as F

flow.manual_seed(4)
clean = flow.rand(6, 1, 16, 16)
noisy = clean + 0.1 * flow.randn(6, 1, 16, 16)

# %%
class TinyUNet(nn.Module):
    def __init__(self, base=8):
        super().__init__()
        self.down = nn.Conv2d(1, base, 3, padding=1)
        self.middle = nn.Conv2d(base, 2 * base, 3, padding=1)
        self.up = nn.Conv2d(2 * base, base, 3, padding=1)
        self.final = nn.Conv2d(base, 1, 1)

    def forward(self, x):
        skip = F.relu(self.down(x))
        deep = F.relu(self.middle(F.max_pool2d(skip, 2)))
        deep = F.interpolate(deep, scale_factor=2.0, mode="nearest")
        return self.final(F.relu(self.up(flow.cat([deep, skip], dim=1))))


def fit(net, steps):
    adam = flow.optim.Adam(net.parameters(), lr=0.01)
    errors = []
    for _ in range(steps):
        error = ((net(noisy) - clean) ** 2).mean()
        error.backward()
        adam.step()
        adam.zero_grad()
        errors.append(error.item())
    return errors


unet = TinyUNet()

# %%
errors = fit(unet, steps=3)
