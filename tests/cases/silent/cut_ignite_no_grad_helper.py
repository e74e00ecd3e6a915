# %%
import torch
import torch.nn.functional as F
from ignite.engine import Engine
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

torch.manual_seed(115)
device = "cuda" if torch.cuda.is_available() else "cpu"

command = torch.arange(240) % 4
clips = torch.randn(240, 6, 5) * 0.7
clips[torch.arange(240), 0, command] += 3.0  # the cue comes in the first frame
audio = DataLoader(TensorDataset(clips, command), batch_size=40, shuffle=True)
# %%
class Spotter(nn.Module):
    def __init__(self):
        super().__init__()
        self.gru = nn.GRU(5, 16, batch_first=True)
        self.decide = nn.Linear(16, 4)

    @torch.no_grad()
    def embed(self, clip):
        return self.gru(clip)[1][-1]

    def forward(self, clip):
        return self.decide(self.embed(clip))


spotter = Spotter().to(device)
optimizer = torch.optim.Adam(spotter.parameters(), lr=2e-2)


def update(engine, batch):
    clip, said = (t.to(device) for t in batch)
    optimizer.zero_grad()
    loss = F.cross_entropy(spotter(clip), said)
    loss.backward()
    optimizer.step()
    return loss.item()
# %%
state = Engine(update).run(audio, max_epochs=12)
print("last loss", state.output)
