# %%
import numpy as np
import pandas as pd
import torch
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import StandardScaler

np.random.seed(0); torch.manual_seed(0)
dev = torch.device("cuda" if torch.cuda.is_available() else "cpu")
# %%
# lab sheet: oxide content and the glass type code
oxides = ["Na", "Mg", "Al", "Si", "K", "Ca"]
df = pd.DataFrame(np.tile(np.eye(6) * 5, (20, 1)) + np.random.randn(120, 6) * 0.5, columns=oxides)
df["Type"] = [1, 2, 3, 5, 6, 7] * 20
df.Type.value_counts()
# %%
X = StandardScaler().fit_transform(df[oxides])
y = df["Type"].values
X_train, X_test, y_train, y_test = train_test_split(X, y, test_size=0.25, stratify=y, random_state=0)
X_train, X_test = torch.FloatTensor(X_train).to(dev), torch.FloatTensor(X_test).to(dev)
y_train, y_test = torch.tensor(y_train).long().to(dev), torch.tensor(y_test).long().to(dev)
# %%
n_out = len(np.unique(y))
clf = torch.nn.Sequential(torch.nn.Linear(6, 20), torch.nn.ReLU(), torch.nn.Linear(20, n_out)).to(dev)
optimizer = torch.optim.Adam(clf.parameters(), lr=0.03)
# %%
for i in range(60):
    loss = torch.nn.functional.cross_entropy(clf(X_train), y_train)
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
acc = (clf(X_test).argmax(1) == y_test).float().mean().item()
print("accuracy", acc)
