# %%
import numpy as np
import pandas as pd
import torch
import torch.nn.functional as F
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import LabelEncoder
from torch import nn

torch.manual_seed(10)
rng = np.random.default_rng(10)
device = torch.device("cuda" if torch.cuda.is_available() else "cpu")

wine = pd.DataFrame(rng.normal(size=(240, 4)), columns=["acidity", "sulphates", "density", "alcohol"])
wine["quality"] = (5.5 + 1.3 * wine.alcohol + 0.4 * wine.sulphates).round().clip(3, 8).astype(int)
wine.quality.value_counts().sort_index()
# %%
train_df, val_df = train_test_split(wine, test_size=0.25, stratify=wine.quality, random_state=10)
X_train, X_val = train_df.drop(columns="quality"), val_df.drop(columns="quality")

le = LabelEncoder()
y_train = le.fit_transform(train_df["quality"])
y_val = val_df["quality"].to_numpy()
# %%
def batches(X, y, size=30):
    X, y = torch.tensor(X.to_numpy(), dtype=torch.float32), torch.tensor(y)
    return [(xb.to(device), yb.to(device)) for xb, yb in zip(X.split(size), y.split(size))]

data = {"train": batches(X_train, y_train), "val": batches(X_val, y_val)}
net = nn.Sequential(nn.Linear(4, 20), nn.Tanh(), nn.Linear(20, len(le.classes_))).to(device)
optimizer = torch.optim.Adam(net.parameters(), lr=0.03)
# %%
def train_model(net, num_epochs):
    log = []
    for epoch in range(num_epochs):
        for phase in ["train", "val"]:
            net.train(phase == "train")
            running_loss, running_corrects, seen = 0.0, 0, 0
            for inputs, labels in data[phase]:
                with torch.set_grad_enabled(phase == "train"):
                    outputs = net(inputs)
                    loss = F.cross_entropy(outputs, labels)
                if phase == "train":
                    optimizer.zero_grad()
                    loss.backward()
                    optimizer.step()
                running_loss += loss.item() * len(inputs)
                running_corrects += (outputs.argmax(1) == labels).sum().item()
                seen += len(inputs)
            log.append({"epoch": epoch, "phase": phase, "loss": running_loss / seen, "acc": running_corrects / seen})
    return pd.DataFrame(log)
# %%
history = train_model(net, num_epochs=5)
history.tail()
