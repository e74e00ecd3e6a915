# %%
import numpy as np
import pandas as pd
import torch
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import StandardScaler
from torch import nn

torch.manual_seed(1)
rng = np.random.default_rng(1)
device = "cuda" if torch.cuda.is_available() else "cpu"

with open("breast-cancer-wisconsin.data", "w") as f:
    for code in range(1000, 1200):
        diagnosis = rng.choice([2, 4], p=[0.65, 0.35])
        scores = np.clip(rng.normal(2.2 * diagnosis - 2, 1.5, 4).round(), 1, 10).astype(int)
        print(code, *scores, diagnosis, sep=",", file=f)
# %%
columns = ["id", "clump_thickness", "cell_size", "cell_shape", "bare_nuclei", "class"]
data = pd.read_csv("breast-cancer-wisconsin.data", names=columns)
X = data.iloc[:, 1:-1].to_numpy()
y = data.iloc[:, -1].to_numpy()
X_train, X_test, y_train, y_test = train_test_split(X, y, test_size=0.2, random_state=1234)
# %%
sc = StandardScaler()
X_train = torch.from_numpy(sc.fit_transform(X_train).astype(np.float32)).to(device)
X_test = torch.from_numpy(sc.transform(X_test).astype(np.float32)).to(device)
y_train = torch.from_numpy(y_train.astype(np.float32)).view(-1, 1).to(device)
y_test = torch.from_numpy(y_test.astype(np.float32)).view(-1, 1).to(device)
# %%
class LogisticRegression(nn.Module):
    def __init__(self, n_features):
        super().__init__()
        self.linear = nn.Linear(n_features, 1)

    def forward(self, x):
        return torch.sigmoid(self.linear(x))

model = LogisticRegression(X_train.shape[1]).to(device)
criterion = nn.BCELoss()
optimizer = torch.optim.Adam(model.parameters(), lr=0.1)
# %%
for epoch in range(40):
    loss = criterion(model(X_train), y_train)
    loss.backward()
    optimizer.step()
    optimizer.zero_grad()

with torch.no_grad():
    accuracy = model(X_test).round().eq(y_test).float().mean().item()
print(f"accuracy: {accuracy:.3f}")
