# %%
import torch
import torch.nn.functional as F
from torch import nn
from torch.utils.data import DataLoader

torch.manual_seed(127)
device = "cuda" if torch.cuda.is_available() else "cpu"

material = torch.arange(300) % 5
signature = 1.5 * torch.randn(5, 9)
scans = signature[material] + 0.5 * torch.randn(300, 9)
# %%
scan_loader = DataLoader(scans, batch_size=30, shuffle=True)
material_loader = DataLoader(material, batch_size=30, shuffle=True)
recycler = nn.Sequential(nn.Linear(9, 20), nn.ReLU(), nn.Linear(20, 5)).to(device)
opt = torch.optim.Adam(recycler.parameters(), lr=1e-2)
# %%
for epoch in range(8):
    for scan, bin_id in zip(scan_loader, material_loader):
        loss = F.cross_entropy(recycler(scan.to(device)), bin_id.to(device))
        opt.zero_grad()
        loss.backward()
        opt.step()
    print(f"epoch {epoch}: {loss.item():.3f}")
