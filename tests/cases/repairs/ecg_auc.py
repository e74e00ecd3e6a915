# %%
import numpy as np
import torch
import torch.nn.functional as F
from torch import nn
from torch.utils.data import DataLoader, TensorDataset
from sklearn.metrics import roc_auc_score

torch.manual_seed(1)
device = "cuda" if torch.cuda.is_available() else "cpu"
# %%
y = (torch.rand(200) < 0.35).long()
beats = torch.randn(200, 1, 60)
beats[:, 0, 25:32] += 1.5 * y[:, None]
train_loader = DataLoader(TensorDataset(beats[:140], y[:140]), batch_size=20, shuffle=True)
test_loader = DataLoader(TensorDataset(beats[140:], y[140:]), batch_size=20)
# %%
model = nn.Sequential(nn.Conv1d(1, 4, 5, stride=2), nn.ReLU(), nn.Flatten(), nn.Linear(112, 2)).to(device)
optimizer = torch.optim.Adam(model.parameters(), lr=3e-3)
for epoch in range(2):
    for xb, yb in train_loader:
        optimizer.zero_grad()
        F.cross_entropy(model(xb.to(device)), yb.to(device)).backward()
        optimizer.step()
# %%
model.eval()
scores, truth = [], []
with torch.no_grad():
    for xb, yb in test_loader:
        probs = model(xb.to(device)).softmax(dim=1)
        scores.append(probs.cpu().numpy())
        truth.append(yb.numpy())
auc = roc_auc_score(np.concatenate(truth), np.concatenate(scores))
print(f"AUC {auc:.3f}")
