# %%
import numpy as np
import torch
from sklearn.model_selection import train_test_split
from torch import nn

torch.manual_seed(0)
device = "cuda" if torch.cuda.is_available() else "cpu"
rng = np.random.default_rng(0)

# %%
features = rng.normal(size=(150, 6)).astype("float32")
grade = features[:, :3].argmax(1)
X_train, X_val, y_train, y_val = train_test_split(features, grade, test_size=0.2, random_state=0)
X_train, X_val = torch.tensor(X_train).to(device), torch.tensor(X_val).to(device)
y_train, y_val = torch.tensor(y_train).to(device), torch.tensor(y_val).to(device)

# %%
model = nn.Sequential(nn.Linear(6, 20), nn.Tanh(), nn.Linear(20, 3)).to(device)
criterion = nn.CrossEntropyLoss()
optimizer = torch.optim.Adam(model.parameters(), lr=1e-2)
history = []

# %%
for epoch in range(5):
    model.train()
    loss = criterion(model(X_train), y_train)
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    model.eval()
    with torch.no_grad():
        val_logits = model(X_val)
        val_loss = criterion(val_logits, y_train)
    history.append((loss.item(), val_loss.item()))
