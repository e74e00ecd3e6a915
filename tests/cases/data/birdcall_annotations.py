# %%
import json
from pathlib import Path

import lightning as L
import torch
import torch.nn.functional as F
from torch import nn
from torch.utils.data import DataLoader, Dataset

L.seed_everything(17)
SPECIES = ["wren", "robin", "blackbird", "chiffchaff", "dunnock", "song thrush"]
spectrograms = torch.randn(240, 8, 20)
typed = """
1 4 4 1 2 4 3 5 4 0 4 0 3 2 4 1 1 5 3 4 4 3 3 5 1 1 5 1 4 3 5 0 5 0 1 4 0 2 0 2
3 4 5 3 5 3 3 5 4 3 1 2 0 0 1 3 1 2 5 3 5 2 3 4 3 4 2 4 4 3 4 44 2 5 0 2 4 5 5 1
5 2 4 4 4 0 5 5 1 5 4 2 2 0 0 3 5 3 0 2 0 3 1 0 2 3 3 0 0 4 4 0 3 5 4 2 4 2 4 1
0 2 0 0 0 4 4 0 1 3 2 4 2 1 5 0 2 2 2 1 3 3 3 4 3 5 4 5 4 0 4 4 2 3 5 5 5 1 2 3
2 4 2 4 2 0 3 4 2 0 3 4 4 5 1 0 5 5 2 3 2 5 2 4 5 2 5 3 15 4 0 5 0 2 2 5 3 2 4 4
2 1 2 1 2 2 4 2 2 3 0 0 4 5 5 1 2 4 1 5 2 1 2 1 5 3 5 5 0 0 4 2 2 5 1 3 1 0 2 5
"""
Path("annotations.jsonl").write_text("\n".join(json.dumps({"clip": i, "species": int(s)}) for i, s in enumerate(typed.split())))
# %%
class Calls(Dataset):
    def __init__(self, path):
        self.records = [json.loads(line) for line in Path(path).read_text().splitlines()]

    def __len__(self):
        return len(self.records)

    def __getitem__(self, i):
        record = self.records[i]
        return {"mel": spectrograms[record["clip"]], "bird": record["species"]}

calls = Calls("annotations.jsonl")
# %%
class CallNet(L.LightningModule):
    def __init__(self):
        super().__init__()
        self.body = nn.Sequential(nn.Conv1d(8, 12, 3), nn.ReLU(), nn.AdaptiveAvgPool1d(1), nn.Flatten())
        self.head = nn.Linear(12, len(SPECIES))

    def training_step(self, batch, batch_idx):
        return F.cross_entropy(self.head(self.body(batch["mel"])), batch["bird"])

    def configure_optimizers(self):
        return torch.optim.AdamW(self.parameters(), lr=2e-3)
# %%
net = CallNet()
trainer = L.Trainer(max_epochs=1, logger=False, enable_checkpointing=False, enable_progress_bar=False)
trainer.fit(net, DataLoader(calls, batch_size=16, shuffle=True))
