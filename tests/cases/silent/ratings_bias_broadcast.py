# %%
import torch
from torch import nn

torch.manual_seed(18)
users, films = torch.randint(0, 12, (400,)), torch.randint(0, 10, (400,))
stars = (torch.randn(12, 2)[users] * torch.randn(10, 2)[films]).sum(1) + torch.randn(10)[films]
# %%
class Factorizer(nn.Module):
    def __init__(self):
        super().__init__()
        self.user = nn.Embedding(12, 4)
        self.film = nn.Embedding(10, 4)
        self.film_bias = nn.Embedding(10, 1)

    def forward(self, u, f):
        dot = (self.user(u) * self.film(f)).sum(1)
        return dot + self.film_bias(f)

mf = Factorizer()
opt = torch.optim.Adam(mf.parameters(), lr=0.08)
# %%
for step in range(120):
    loss = ((mf(users, films) - stars) ** 2).mean()
    opt.zero_grad()
    loss.backward()
    opt.step()
print(loss.item())
