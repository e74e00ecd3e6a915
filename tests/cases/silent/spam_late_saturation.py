# %%
import torch
from torch import nn

torch.manual_seed(3)
is_spam = (torch.arange(160) % 2).float()
counts = torch.randn(160, 10) + 2 * is_spam[:, None] - 1
# %%
class Learner:
    def __init__(self):
        self.net = nn.Sequential(nn.Linear(10, 32), nn.ReLU(), nn.Linear(32, 1))
        self.opt = torch.optim.Adam(self.net.parameters(), lr=0.02)

    def loss(self, x, y):
        p = torch.sigmoid(self.net(x).squeeze(1))
        return -(y * torch.log(p) + (1 - y) * torch.log(1 - p)).mean()

    def fit(self, epochs):
        for epoch in range(epochs):
            loss = self.loss(counts, is_spam)
            self.opt.zero_grad()
            loss.backward()
            self.opt.step()
            print(f"{epoch}: {loss.item():.4f}")
# %%
learner = Learner()
learner.fit(50)
