# %%
import torch
import torch.nn.functional as F
from torch import nn

torch.manual_seed(20)
device = "cuda" if torch.cuda.is_available() else "cpu"

users, items = torch.randint(80, (2048,), device=device), torch.randint(60, (2048,), device=device)
ratings = 3 + 0.4 * (torch.randn(80, 3, device=device)[users] * torch.randn(60, 3, device=device)[items]).sum(1)


class Recommender(nn.Module):
    def __init__(self):
        super().__init__()
        self.user, self.item = nn.Embedding(80, 8, sparse=True), nn.Embedding(60, 8, sparse=True)
        self.score = nn.Linear(8, 1)

    def forward(self, user, item):
        return self.score(self.user(user) * self.item(item)).squeeze(1)


model = Recommender().to(device)
optimizers = [torch.optim.SparseAdam([model.user.weight, model.item.weight], lr=5e-2), torch.optim.Adam(model.score.parameters(), lr=5e-2)]
# %%
losses = []
for epoch in range(10):
    for rows in torch.randperm(2048).split(128):
        loss = F.mse_loss(model(users[rows], items[rows]), ratings[rows])
        loss.backward()
        for optimizer in optimizers:
            optimizer.step()
            optimizer.zero_grad()
        losses.append(loss.item())
print(f"loss {losses[0]:.3f} -> {losses[-1]:.3f}")
