# %%
import random
from itertools import groupby

import lightning as L
import torch
import torch.nn.functional as F
from torch import nn
from torch.utils.data import DataLoader

L.seed_everything(4)
# %%
active_clusters = random.sample(range(100), 61)
unit_lines = []
for n in range(24):
    frames = [u for u in random.choices(active_clusters, k=30) for _ in range(random.randint(1, 3))]
    unit_lines.append(f"spk{n % 3}_{n:03d}|" + " ".join(map(str, frames)))
# %%
class UnitCorpus(torch.utils.data.Dataset):
    def __init__(self, lines, crop=20):
        self.utterances = [self.parse(line)[:crop] for line in lines]
        self.inventory = {u for utt in self.utterances for u in utt}

    @staticmethod
    def parse(line):
        _, units = line.split("|")
        return [int(u) for u, _ in groupby(units.split())]

    @property
    def n_units(self):
        return len(self.inventory)

    def __len__(self):
        return len(self.utterances)

    def __getitem__(self, i):
        return torch.tensor(self.utterances[i])
# %%
class UnitLM(L.LightningModule):
    def __init__(self, n_units, dim=24, lr=2e-3):
        super().__init__()
        self.save_hyperparameters()
        self.embed = nn.Embedding(self.hparams.n_units, dim)
        self.lstm = nn.LSTM(dim, dim, batch_first=True)
        self.head = nn.Linear(dim, self.hparams.n_units)

    def forward(self, units):
        return self.head(self.lstm(self.embed(units))[0])

    def training_step(self, batch, batch_idx):
        return F.cross_entropy(self(batch[:, :-1]).transpose(1, 2), batch[:, 1:])

    def configure_optimizers(self):
        return torch.optim.Adam(self.parameters(), lr=self.hparams.lr)
# %%
corpus = UnitCorpus(unit_lines)
ulm = UnitLM(n_units=corpus.n_units)
trainer = L.Trainer(max_epochs=2, logger=False, enable_checkpointing=False, enable_progress_bar=False, enable_model_summary=False)
# %%
trainer.fit(ulm, DataLoader(corpus, batch_size=6, shuffle=True))
