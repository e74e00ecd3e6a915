# %%
import torch
import torch.nn.functional as F
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

torch.manual_seed(13)
device = "cuda" if torch.cuda.is_available() else "cpu"

notes = torch.randint(0, 6, (256, 7))
key = notes[:, 2] % 3
melodies = DataLoader(TensorDataset(notes, key), batch_size=32, shuffle=True)
# %%
class KeyFinder(nn.Module):
    def __init__(self):
        super().__init__()
        self.embed = nn.Embedding(6, 8)
        self.gru = nn.GRU(8, 24, batch_first=True)
        self.classify = nn.Linear(24, 3)

    def forward(self, tune):
        _, hidden = self.gru(self.embed(tune))
        last = hidden.data[-1]
        return self.classify(last)


class Learner:
    def __init__(self, net):
        self.net = net.to(device)
        self.opt = torch.optim.Adam(net.parameters(), lr=2e-2)

    def fit(self, data, epochs):
        for epoch in range(epochs):
            for tune, answer in data:
                loss = F.cross_entropy(self.net(tune.to(device)), answer.to(device))
                self.opt.zero_grad()
                loss.backward()
                nn.utils.clip_grad_norm_(self.net.parameters(), 1.0)
                self.opt.step()
            print(f"epoch {epoch} loss {loss.item():.3f}")
# %%
learner = Learner(KeyFinder())
learner.fit(melodies, 12)
