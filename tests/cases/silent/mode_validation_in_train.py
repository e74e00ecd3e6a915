# %%
import torch
import torch.nn.functional as F
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

torch.manual_seed(126)
device = "cuda" if torch.cuda.is_available() else "cpu"

species = torch.arange(4).repeat_interleave(30)
centres = 1.5 * torch.randn(4, 10)
calls = DataLoader(TensorDataset(centres[species] + 0.6 * torch.randn(120, 10), species), batch_size=24, shuffle=True)
held_out = DataLoader(TensorDataset(centres[species] + 0.6 * torch.randn(120, 10), species), batch_size=30)
# %%
class Experiment:
    def __init__(self):
        self.model = nn.Sequential(nn.Linear(10, 24), nn.BatchNorm1d(24), nn.ReLU(), nn.Dropout(0.3), nn.Linear(24, 4)).to(device)
        self.opt = torch.optim.Adam(self.model.parameters(), lr=1e-2)
        self.sched = torch.optim.lr_scheduler.ReduceLROnPlateau(self.opt, mode="max", patience=2)
        self.scores = []

    def train_epoch(self):
        self.model.train()
        for sound, bird in calls:
            self.opt.zero_grad()
            F.cross_entropy(self.model(sound.to(device)), bird.to(device)).backward()
            self.opt.step()

    @torch.no_grad()
    def validate(self):
        right = 0
        for sound, bird in held_out:
            right += (self.model(sound.to(device)).argmax(1).cpu() == bird).sum().item()
        return right / len(held_out.dataset)

    def run(self, epochs):
        for _ in range(epochs):
            self.train_epoch()
            self.scores.append(self.validate())
            self.sched.step(self.scores[-1])
# %%
birds = Experiment()
birds.run(8)
print(birds.scores)
