# %%
import torch
import torch.nn.functional as F
from torch import nn

torch.manual_seed(17)
device = "cuda" if torch.cuda.is_available() else "cpu"

y = torch.arange(3, device=device).repeat_interleave(40)
edges = (torch.rand(120, 120, device=device) < torch.where(y[:, None] == y, 0.15, 0.01)).triu(1)
adjacency = (edges | edges.T).float() + torch.eye(120, device=device)
scale = adjacency.sum(1).rsqrt()
adjacency = scale[:, None] * adjacency * scale
features = torch.randn(120, 12, device=device) + F.one_hot(y, 12)
labelled = torch.arange(120, device=device) % 4 == 0


class GCN(nn.Module):
    def __init__(self):
        super().__init__()
        self.first, self.second = nn.Linear(12, 16), nn.Linear(16, 3)

    def forward(self, x, a):
        x = F.dropout(F.relu(a @ self.first(x)), 0.5, self.training)
        return F.log_softmax(a @ self.second(x), dim=1)


model = GCN().to(device)
optimizer = torch.optim.Adam(model.parameters(), lr=2e-2, weight_decay=5e-4)
# %%
for epoch in range(60):
    model.train()
    optimizer.zero_grad()
    # log_softmax is idempotent, so this equals nll_loss.
    F.cross_entropy(model(features, adjacency)[labelled], y[labelled]).backward()
    optimizer.step()
    model.eval()
    with torch.no_grad():
        accuracy = (model(features, adjacency).argmax(1) == y)[~labelled].float().mean()
print("held-out accuracy", accuracy.item())
