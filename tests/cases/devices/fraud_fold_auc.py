# %%
import numpy as np
import torch
from torch import nn
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import StratifiedKFold

device = "cuda" if torch.cuda.is_available() else "cpu"
torch.manual_seed(1)
rng = np.random.default_rng(1)
feats = rng.normal(size=(120, 8)).astype("float32")
is_fraud = (feats[:, 0] - feats[:, 3] > 0.6).astype("float32")

# %%
def train_one(x, y):
    net = nn.Sequential(nn.Linear(8, 16), nn.ReLU(), nn.Linear(16, 1)).to(device)
    opt = torch.optim.Adam(net.parameters(), lr=0.05)
    x, y = torch.from_numpy(x).to(device), torch.from_numpy(y).to(device)
    for _ in range(20):
        opt.zero_grad()
        nn.functional.binary_cross_entropy_with_logits(net(x)[:, 0], y).backward()
        opt.step()
    return net

@torch.no_grad()
def predict(net, x):
    net.eval()
    chunks = [net(part.to(device)).sigmoid()[:, 0] for part in torch.from_numpy(x).split(16)]
    return torch.cat(chunks)

def get_score(y_true, y_pred):
    return roc_auc_score(y_true, y_pred)

# %%
scores = []
for fold, (tr, va) in enumerate(StratifiedKFold(3, shuffle=True, random_state=0).split(feats, is_fraud)):
    net = train_one(feats[tr], is_fraud[tr])
    val_pred = predict(net, feats[va])
    scores.append(get_score(is_fraud[va], val_pred))
print("CV", np.mean(scores))
