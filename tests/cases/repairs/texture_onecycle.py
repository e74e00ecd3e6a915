# %%
import torch
import torch.nn.functional as F
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

torch.manual_seed(5)
device = "cuda" if torch.cuda.is_available() else "cpu"
# %%
labels = torch.arange(160) % 4
patches = torch.randn(160, 1, 10, 10) * (1 + labels.view(-1, 1, 1, 1))
train_loader = DataLoader(TensorDataset(patches[:128], labels[:128]), batch_size=16, shuffle=True)
val_loader = DataLoader(TensorDataset(patches[128:], labels[128:]), batch_size=16)
# %%
EPOCHS = 5
model = nn.Sequential(nn.Conv2d(1, 6, 3), nn.ReLU(), nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(6, 4)).to(device)
optimizer = torch.optim.AdamW(model.parameters())
scheduler = torch.optim.lr_scheduler.OneCycleLR(
    optimizer, max_lr=0.03, epochs=EPOCHS, steps_per_epoch=len(val_loader)
)
# %%
for epoch in range(EPOCHS):
    model.train()
    for x, y in train_loader:
        loss = F.cross_entropy(model(x.to(device)), y.to(device))
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        scheduler.step()
    model.eval()
    with torch.no_grad():
        hits = sum((model(x.to(device)).argmax(1).cpu() == y).sum().item() for x, y in val_loader)
    print(epoch, hits / len(val_loader.dataset))
