# %%
import lightning as L
import torch
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

L.seed_everything(7)
CFG = dict(beat_len=180, widths=(8, 16), kernel=5, n_classes=5, lr=2e-3, bs=20)

beats = torch.randn(60, 1, CFG["beat_len"])
rhythm = torch.randint(0, CFG["n_classes"], (60,))
train_dl = DataLoader(TensorDataset(beats, rhythm), batch_size=CFG["bs"], shuffle=True)

# %%
def stage(c_in, c_out, k):
    return nn.Sequential(nn.Conv1d(c_in, c_out, k), nn.ReLU(), nn.MaxPool1d(2))

class BeatClassifier(L.LightningModule):
    def __init__(self, cfg):
        super().__init__()
        self.cfg = cfg
        w1, w2 = cfg["widths"]
        self.features = nn.Sequential(stage(1, w1, cfg["kernel"]), stage(w1, w2, cfg["kernel"]))
        flat = w2 * (cfg["beat_len"] // 4)
        self.classifier = nn.Sequential(
            nn.Flatten(),
            nn.Linear(flat, 32),
            nn.ReLU(),
            nn.Linear(32, cfg["n_classes"]),
        )

    def forward(self, x):
        return self.classifier(self.features(x))

    def training_step(self, batch, batch_idx):
        x, y = batch
        return nn.functional.cross_entropy(self(x), y)

    def configure_optimizers(self):
        return torch.optim.AdamW(self.parameters(), lr=self.cfg["lr"])

# %%
model = BeatClassifier(CFG)
trainer = L.Trainer(max_epochs=2, accelerator="cpu", logger=False, enable_checkpointing=False, enable_progress_bar=False)
trainer.fit(model, train_dl)
