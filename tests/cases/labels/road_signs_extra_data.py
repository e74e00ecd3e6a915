# %%
import torch
import torch.nn as nn
from torch.utils.data import ConcatDataset, DataLoader, Dataset

torch.manual_seed(0)
device = "cuda" if torch.cuda.is_available() else "cpu"
# %%
SPEED_LIMITS = [30, 50, 70, 100]
class_to_idx = {limit: i for i, limit in enumerate(SPEED_LIMITS)}

class SignDataset(Dataset):
    def __init__(self, n, target_transform=None):
        self.images = torch.rand(n, 3, 12, 12)
        self.limits = [SPEED_LIMITS[i % 4] for i in range(n)]
        self.target_transform = target_transform

    def __len__(self):
        return len(self.images)

    def __getitem__(self, i):
        label = self.limits[i]
        if self.target_transform is not None:
            label = self.target_transform(label)
        return self.images[i], label
# %%
day_set = SignDataset(96, target_transform=class_to_idx.get)
night_set = SignDataset(32)
# %%
model = nn.Sequential(nn.Conv2d(3, 6, 3), nn.ReLU(), nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(6, len(SPEED_LIMITS))).to(device)
criterion = nn.CrossEntropyLoss()
optimizer = torch.optim.Adam(model.parameters())

def fit(dataset):
    for x, y in DataLoader(dataset, batch_size=16, shuffle=True):
        optimizer.zero_grad()
        loss = criterion(model(x.to(device)), y.to(device))
        loss.backward()
        optimizer.step()
    return loss.item()

print("day only", fit(day_set))
# %%
all_signs = ConcatDataset([day_set, night_set])
print("day and night", fit(all_signs))
