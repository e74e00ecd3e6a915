# %%
import torch
import torch.nn.functional as F
from sklearn.metrics import roc_auc_score
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

torch.manual_seed(109)
device = "cuda" if torch.cuda.is_available() else "cpu"

balance = torch.exp(1.2 * torch.randn(400) + 5)
balance[torch.randperm(300)[:5]] = torch.tensor([-35.0, -120.0, -8.5, -60.0, -14.0])  # overdrawn accounts
tenure, complaints = torch.randn(400), torch.randn(400)
churned = (complaints - tenure - 0.5 * (balance > 150) > 0).float()
# %%
log_balance = torch.log1p(balance)
accounts = torch.stack([tenure, (log_balance - 5) / 2, complaints], dim=1)
train_dl = DataLoader(TensorDataset(accounts[:300], churned[:300]), batch_size=30, shuffle=True)
churn_net = nn.Sequential(nn.Linear(3, 12), nn.Tanh(), nn.Linear(12, 1), nn.Flatten(0)).to(device)
opt = torch.optim.RMSprop(churn_net.parameters(), lr=1e-2)


@torch.no_grad()
def holdout_auc():
    risk = churn_net(accounts[300:].to(device)).sigmoid()
    return roc_auc_score(churned[300:].numpy(), risk.cpu().numpy())
# %%
for epoch in range(5):
    for feats, left in train_dl:
        opt.zero_grad()
        F.binary_cross_entropy_with_logits(churn_net(feats.to(device)), left.to(device)).backward()
        opt.step()
    print(f"epoch {epoch}  AUC {holdout_auc():.3f}")
