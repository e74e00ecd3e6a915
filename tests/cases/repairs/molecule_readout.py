# %%
import torch
import torch.nn as nn
import torch.nn.functional as F

torch.manual_seed(6)
device = "cuda" if torch.cuda.is_available() else "cpu"
sizes = torch.tensor([4, 6, 5, 3, 7, 5, 6, 6], device=device)
owner = torch.repeat_interleave(torch.arange(len(sizes), device=device), sizes)
atoms = torch.randint(0, 9, (len(owner),), device=device)
solubility = torch.randn(len(sizes), device=device)

# %%
class SetNet(nn.Module):
    def __init__(self, width=16):
        super().__init__()
        self.atom = nn.Embedding(9, width)
        self.head = nn.Linear(width, 1)

    def forward(self, z, owner):
        h = self.atom(z).relu()
        pooled = h.new_zeros(len(owner), h.size(1)).index_add(0, owner, h)
        return self.head(pooled).squeeze(-1)

model = SetNet().to(device)
opt = torch.optim.Adam(model.parameters())

# %%
for epoch in range(4):
    opt.zero_grad()
    loss = F.mse_loss(model(atoms, owner), solubility)
    loss.backward()
    opt.step()
print(loss.item())
