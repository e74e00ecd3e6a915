# %%
import lightning as L
import numpy as np
import torch
from datasets import Dataset
from torch import nn
from torch.utils.data import DataLoader

L.seed_everything(27)
rng = np.random.default_rng(27)
SCORING = {"W": 0, "S1": 1, "S2": 2, "S3": 3, "S4": 4, "REM": 5}
hypnogram = rng.choice(list(SCORING), size=128, p=[0.2, 0.1, 0.35, 0.1, 0.1, 0.15])
epochs = Dataset.from_dict({"bands": rng.normal(size=(128, 7)).astype("float32"), "stage": [SCORING[s] for s in hypnogram]})
# %%
def merge_deep_sleep(row):
    return {"stage": 3 if row["stage"] == 4 else row["stage"]}

epochs = epochs.map(merge_deep_sleep)
n_stages = len(epochs.unique("stage"))
night = DataLoader(epochs.with_format("torch"), batch_size=32)
# %%
class Stager(L.LightningModule):
    def __init__(self, n_out):
        super().__init__()
        self.mlp = nn.Sequential(nn.Linear(7, 18), nn.ELU(), nn.Linear(18, n_out), nn.LogSoftmax(dim=1))
        self.nll = nn.NLLLoss()

    def training_step(self, batch, batch_idx):
        return self.nll(self.mlp(batch["bands"]), batch["stage"])

    def configure_optimizers(self):
        return torch.optim.Adam(self.parameters(), lr=4e-3)
# %%
stager = Stager(n_stages)
trainer = L.Trainer(max_epochs=2, logger=False, enable_checkpointing=False, enable_progress_bar=False)
trainer.fit(stager, night)
