# %%
import torch, torch.nn as nn
from sklearn.datasets import make_classification
from sklearn.model_selection import train_test_split
from torch.utils.data import TensorDataset, DataLoader

X, y = make_classification(n_samples=165, n_features=9, random_state=42)
X_tr, X_va, y_tr, y_va = train_test_split(X, y, test_size=0.2, random_state=42)

def make_loader(X, y, shuffle):
    ds = TensorDataset(torch.FloatTensor(X), torch.FloatTensor(y))
    return DataLoader(ds, batch_size=16, shuffle=shuffle)

loaders = {"train": make_loader(X_tr, y_tr, True), "val": make_loader(X_va, y_va, False)}

# %%
class ChurnModel(nn.Module):
    def __init__(self):
        super().__init__()
        self.layers = nn.Sequential(nn.Linear(9, 20), nn.ReLU(), nn.Dropout(0.1), nn.Linear(20, 1))

    def forward(self, x):
        return self.layers(x).squeeze()

model = ChurnModel()
loss_fn = nn.BCEWithLogitsLoss()
optimizer = torch.optim.Adam(model.parameters(), lr=5e-3)

# %%
counts = {}
for epoch in range(2):
    for phase in ("train", "val"):
        model.train(phase == "train")
        running, n = 0.0, 0
        for inputs, labels in loaders[phase]:
            with torch.set_grad_enabled(phase == "train"):
                logits = model(inputs)
                loss = loss_fn(logits, labels)
            if phase == "train":
                optimizer.zero_grad()
                loss.backward()
                optimizer.step()
            running += loss.item() * len(labels)
            n += len(labels)
        counts[phase] = n
        print(epoch, phase, running / n)
