# %%
import torch
import torch.nn.functional as F
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

torch.manual_seed(6)
device = "cuda" if torch.cuda.is_available() else "cpu"
# %%
targets = torch.arange(150) % 3
photos = torch.randn(150, 3, 12, 12) + 0.4 * F.one_hot(targets)[:, :, None, None]
train_dl = DataLoader(TensorDataset(photos[:96], targets[:96]), batch_size=32, shuffle=True)
valid_dl = DataLoader(TensorDataset(photos[96:], targets[96:]), batch_size=32)
model = nn.Sequential(nn.Conv2d(3, 8, 3), nn.ReLU(), nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(8, 3)).to(device)
criterion = nn.CrossEntropyLoss()
optimizer = torch.optim.Adam(model.parameters(), lr=0.02)
# %%
for epoch in range(4):
    for images, labels in train_dl:
        images, labels = images.to(device), labels.to(device)
        optimizer.zero_grad()
        criterion(model(images), labels).backward()
        optimizer.step()
# %%
model.eval()
correct = 0
with torch.no_grad():
    for images, label in valid_dl:
        predicted = model(images.to(device)).argmax(dim=1)
        correct += (predicted == labels.to(device)).sum().item()
accuracy = correct / len(valid_dl.dataset)
print(f"validation accuracy {accuracy:.1%}")
