# %%
import torch
import torch.nn as nn
import torch.nn.functional as F

torch.manual_seed(4)
device = "cuda" if torch.cuda.is_available() else "cpu"
N = 100
accounts = torch.randn(N, 6, device=device)
fraud = (accounts[:, 0] > 0.3).long()
links = (torch.rand(N, N, device=device) < 0.05).float()
order = torch.randperm(N, device=device)
train_mask, val_mask, test_mask = order < 60, (order >= 60) & (order < 75), order >= 75

# %%
context = torch.cat([accounts, links @ accounts / links.sum(1, keepdim=True).clamp(min=1)], dim=1)
sage = nn.Sequential(nn.Linear(12, 8), nn.ReLU(), nn.Linear(8, 2)).to(device)
opt = torch.optim.Adam(sage.parameters(), lr=0.05)
for epoch in range(30):
    opt.zero_grad()
    F.cross_entropy(sage(context)[train_mask], fraud[train_mask]).backward()
    opt.step()

# %%
with torch.no_grad():
    guess = sage(context).argmax(1)
val_acc = (guess[val_mask] == fraud[test_mask]).float().mean().item()
print(f"validation accuracy {val_acc:.2f}")
