# %%
import torch
import torch.nn as nn
import torch.nn.functional as F

torch.manual_seed(16)
device = "cuda" if torch.cuda.is_available() else "cpu"

# %%
fields = torch.randn(120, 6, device=device)
harvest = fields[:, :2].sum(1, keepdim=True)
model = nn.Sequential(nn.Linear(6, 12), nn.SiLU(), nn.Linear(12, 1)).to(device)
optimizer = torch.optim.Adam(model.parameters(), lr=0.02)
scheduler = torch.optim.lr_scheduler.ReduceLROnPlateau(optimizer, patience=2)

# %%
def train_epoch():
    optimizer.zero_grad()
    F.mse_loss(model(fields[:90]), harvest[:90]).backward()
    optimizer.step()

@torch.no_grad()
def validate():
    return F.mse_loss(model(fields[90:]), harvest[90:]).item()

# %%
log = []
for epoch in range(12):
    train_epoch()
    val_loss = validate()
    log.append(val_loss)
    scheduler.step()
