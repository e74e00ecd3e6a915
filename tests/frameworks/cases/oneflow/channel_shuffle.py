# %%
import oneflow as flow
from oneflow import nn

flow.manual_seed(15)
signs = flow.randn(12, 3, 8, 8)
meanings = flow.randint(0, 5, (12,))

# %%
class Shuffle(nn.Module):
    def __init__(self, groups):
        super().__init__()
        self.groups = groups

    def forward(self, x):
        n, c, h, w = x.shape
        x = x.view(n, self.groups, c // self.groups, h, w)
        x = flow.transpose(x, 1, 2)
        x = x.view(n, -1, h, w)
        return x

# %%
mobile = nn.Sequential(
    nn.Conv2d(3, 12, 3, padding=1),
    nn.ReLU(),
    Shuffle(groups=3),
    nn.Conv2d(12, 12, 1, groups=3),
    nn.AdaptiveAvgPool2d(1),
    nn.Flatten(),
    nn.Linear(12, 5),
)
sgd = flow.optim.SGD(mobile.parameters(), lr=0.1, momentum=0.9)

# %%
curve = []
while len(curve) < 3:
    loss = nn.functional.cross_entropy(mobile(signs), meanings)
    sgd.zero_grad()
    loss.backward()
    sgd.step()
    curve.append(loss.item())
