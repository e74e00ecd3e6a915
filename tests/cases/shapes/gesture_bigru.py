# %%
from dataclasses import dataclass
import torch
import torch.nn as nn

@dataclass
class HParams:
    sensors: int = 6
    hidden: int = 14
    layers: int = 2
    bidirectional: bool = True   # table 3 of the paper
    gestures: int = 7

hp = HParams()
dev = "cuda" if torch.cuda.is_available() else "cpu"
torch.manual_seed(11)
windows, gesture = torch.randn(30, 25, hp.sensors), torch.randint(hp.gestures, (30,))

# %%
class GestureNet(nn.Module):
    def __init__(self, hp):
        super().__init__()
        self.hp = hp
        self.rnn = nn.GRU(hp.sensors, hp.hidden, hp.layers, batch_first=True, bidirectional=hp.bidirectional)
        self.readout = nn.Linear(hp.hidden * (2 if hp.bidirectional else 1), hp.gestures)

    def init_hidden(self, n):
        return torch.zeros(self.hp.layers, n, self.hp.hidden, device=dev)

    def forward(self, x):
        h0 = self.init_hidden(x.size(0))
        seq, _ = self.rnn(x, h0)
        return self.readout(seq.mean(dim=1))

net = GestureNet(hp).to(dev)
opt = torch.optim.RMSprop(net.parameters(), lr=1e-3)

# %%
for i in range(0, 30, 10):
    out = net(windows[i:i + 10].to(dev))
    loss = nn.functional.cross_entropy(out, gesture[i:i + 10].to(dev))
    opt.zero_grad()
    loss.backward()
    opt.step()
