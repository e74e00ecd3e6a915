# %%
import numpy as np
import pandas as pd
import torch
import torch.nn as nn

torch.manual_seed(4)
gen = np.random.default_rng(4)
device = torch.device("cuda:0" if torch.cuda.is_available() else "cpu")

ports = ["Antwerp", "Busan", "Durban", "Hamburg", "Santos", "Valencia"]
last_year = pd.DataFrame({"port": ports * 10, "tonnes": gen.normal(size=60), "delay": gen.gamma(2, size=60)})
this_year = pd.DataFrame({"port": (ports + ["Gdansk", "Mombasa"]) * 3, "tonnes": gen.normal(size=24)})
# %%
# the last level is for ports that we have no history on
levels = pd.Index(sorted(last_year["port"].unique()) + ["other"])

def tensors(df):
    codes = levels.get_indexer(df["port"])
    return torch.as_tensor(codes, device=device), torch.tensor(df[["tonnes"]].to_numpy(), dtype=torch.float32, device=device)

class DelayNet(nn.Module):
    def __init__(self):
        super().__init__()
        self.port = nn.Embedding(len(levels), 4)
        self.out = nn.Linear(5, 1)

    def forward(self, port, numeric):
        return self.out(torch.cat([self.port(port), numeric], 1))[:, 0]
# %%
net = DelayNet().to(device)
optimizer = torch.optim.Adam(net.parameters(), lr=0.05)
y = torch.tensor(last_year["delay"].to_numpy(), dtype=torch.float32, device=device)
for it in range(20):
    optimizer.zero_grad()
    nn.functional.l1_loss(net(*tensors(last_year)), y).backward()
    optimizer.step()
# %%
with torch.no_grad():
    this_year["forecast"] = net(*tensors(this_year)).cpu().numpy()
this_year.groupby("port")["forecast"].mean()
