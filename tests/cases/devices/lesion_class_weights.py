# %%
import numpy as np
import torch
import torch.nn as nn
from torch.utils.data import DataLoader, TensorDataset
from sklearn.utils.class_weight import compute_class_weight

torch.manual_seed(6)
rng = np.random.default_rng(20)
device = "cuda" if torch.cuda.is_available() else "cpu"
# %%
X = rng.normal(size=(160, 10)).astype("float32")
y = rng.choice(3, 160, p=[0.75, 0.18, 0.07])
loader = DataLoader(TensorDataset(torch.from_numpy(X), torch.from_numpy(y)), batch_size=32, shuffle=True)
# %%
balanced = compute_class_weight("balanced", classes=np.unique(y), y=y)
class_weights = torch.tensor(balanced, dtype=torch.float32)
criterion = nn.CrossEntropyLoss(weight=class_weights)
# %%
model = nn.Sequential(nn.Linear(10, 16), nn.ReLU(), nn.Linear(16, 3)).to(device)
optimizer = torch.optim.Adam(model.parameters(), lr=1e-3)
# %%
for features, target in loader:
    features, target = features.to(device), target.to(device)
    loss = criterion(model(features), target)
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
print(loss.item())
