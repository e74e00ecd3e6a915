# %%
import math
import torch
import torch.nn as nn
import torch.nn.functional as F

torch.manual_seed(5)
device = "cuda" if torch.cuda.is_available() else "cpu"
# %%
DEFAULTS = {"audio": {"bits": 8, "segment": 64}, "net": {"channels": 12, "bits": 8}, "lr": 1e-3}

def make_config(**overrides):
    return {k: {**v, **overrides.get(k, {})} if isinstance(v, dict) else overrides.get(k, v) for k, v in DEFAULTS.items()}

cfg = make_config(audio={"bits": 9})
# %%
def mu_law(wave, bits):
    mu = 2 ** bits - 1
    squashed = wave.sign() * torch.log1p(mu * wave.abs()) / math.log1p(mu)
    return ((squashed + 1) / 2 * mu + 0.5).long()

t = torch.arange(2048) / 8000
waves = (0.7 * torch.sin(2 * math.pi * 220 * t) + 0.3 * torch.sin(2 * math.pi * 530 * t)).view(-1, cfg["audio"]["segment"])
codes = mu_law(waves, cfg["audio"]["bits"])
# %%
def output_head(channels, n_levels):
    return nn.Sequential(nn.Linear(channels, channels), nn.ReLU(), nn.Linear(channels, n_levels))

class Vocoder(nn.Module):
    def __init__(self, channels, bits):
        super().__init__()
        self.rnn = nn.GRU(1, channels, batch_first=True)
        self.head = output_head(channels, 2 ** bits)

    def forward(self, wave):
        return self.head(self.rnn(wave.unsqueeze(-1))[0])

def build(cfg):
    net = Vocoder(**cfg["net"]).to(device)
    return net, torch.optim.Adam(net.parameters(), lr=cfg["lr"])

model, optimizer = build(cfg)
# %%
for wave, code in zip(waves.split(8), codes.split(8)):
    logits = model(wave[:, :-1].to(device))
    loss = F.cross_entropy(logits.transpose(1, 2), code[:, 1:].to(device))
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    print(f"{loss.item():.3f}")
