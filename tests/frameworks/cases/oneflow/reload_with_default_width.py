# %%
import tempfile

import oneflow as flow
import oneflow.nn as nn

flow.manual_seed(27)
spectra = flow.rand(16, 30)


class AutoEncoder(nn.Module):
    def __init__(self, bins, latent=4):
        super().__init__()
        self.encode = nn.Linear(bins, latent)
        self.decode = nn.Linear(latent, bins)

    def forward(self, x):
        return self.decode(flow.tanh(self.encode(x)))

# %%
best = AutoEncoder(30, latent=12)
adam = flow.optim.Adam(best.parameters(), lr=0.01)
for epoch in range(6):
    loss = (best(spectra) - spectra).abs().mean()
    loss.backward()
    adam.step()
    adam.zero_grad()

folder = tempfile.mkdtemp(prefix="best", dir=".")
flow.save({"model": best.state_dict(), "epoch": epoch}, folder)

# %%
def load_for_scoring(path):
    checkpoint = flow.load(path)
    net = AutoEncoder(30)
    net.load_state_dict(checkpoint["model"])
    return net.eval()

# %%
scorer = load_for_scoring(folder)
anomaly = (scorer(spectra) - spectra).abs().mean(dim=1)
