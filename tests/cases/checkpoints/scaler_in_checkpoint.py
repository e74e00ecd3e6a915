# %%
import numpy as np
import torch
import torch.nn as nn
from sklearn.preprocessing import StandardScaler

torch.manual_seed(6)
rng = np.random.default_rng(20)
device = "cuda" if torch.cuda.is_available() else "cpu"
# %%
mixes = rng.normal([300, 180, 28], [60, 20, 10], size=(80, 3))
scaler = StandardScaler().fit(mixes)

def make_net():
    return nn.Sequential(nn.Linear(3, 8), nn.ReLU(), nn.Linear(8, 1)).to(device)

model = make_net()
# %%
torch.save({"model": model.state_dict(), "scaler": scaler, "target": "strength_mpa"}, "concrete.pt")
# %%
def load_predictor(path):
    bundle = torch.load(path, map_location=device)
    net = make_net()
    net.load_state_dict(bundle["model"])

    @torch.no_grad()
    def predict(rows):
        scaled = bundle["scaler"].transform(rows)
        return net(torch.tensor(scaled, dtype=torch.float32, device=device)).cpu().numpy()
    return predict
# %%
predict = load_predictor("concrete.pt")
print(predict(mixes[:3]))
