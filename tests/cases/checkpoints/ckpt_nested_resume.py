# %%
import torch
import torch.nn as nn
import torch.nn.functional as F
torch.manual_seed(13)
device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
vibration = torch.randn(80, 21).to(device)

def make_autoencoder(n_in=21, code=5):
    return nn.Sequential(nn.Linear(n_in, 11), nn.GELU(), nn.Linear(11, code), nn.GELU(), nn.Linear(code, n_in))

def save_snapshot(path, net, optim, epoch):
    torch.save({"epoch": epoch, "net": net.state_dict(), "optim": optim.state_dict()}, path)
# %%
ae = make_autoencoder().to(device)
optim = torch.optim.AdamW(ae.parameters(), lr=1e-2)
for epoch in range(6):
    optim.zero_grad()
    F.mse_loss(ae(vibration), vibration).backward()
    optim.step()
save_snapshot("bearing_ae.pth", ae, optim, epoch)
# %%
def restore(path):
    net = make_autoencoder()
    snapshot = torch.load(path, map_location="cpu")
    net.load_state_dict(snapshot)
    return net.to(device).eval()
# %%
detector = restore("bearing_ae.pth")
with torch.no_grad():
    anomaly = (detector(vibration) - vibration).pow(2).mean(1)
