# %%
import lightning as L
import torch
import torch.nn.functional as F
from sklearn.datasets import load_digits
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

torch.manual_seed(28)
device = "cuda" if torch.cuda.is_available() else "cpu"

digits = load_digits()
X, y = torch.tensor(digits.data, dtype=torch.float32) / 16, torch.tensor(digits.target)
loader = DataLoader(TensorDataset(X[:1400], y[:1400]), batch_size=64, shuffle=True)
# %%
class Classifier(L.LightningModule):
    def __init__(self):
        super().__init__()
        self.body = nn.Sequential(nn.Linear(64, 48), nn.BatchNorm1d(48), nn.ReLU())
        self.head = nn.Sequential(nn.Dropout(0.1), nn.Linear(48, 10))

    def forward(self, x):
        return self.head(self.body(x))

    def on_train_epoch_start(self):
        thawed = self.current_epoch >= 2
        self.body.requires_grad_(thawed).train(thawed)

    def training_step(self, batch, index):
        return F.cross_entropy(self(batch[0]), batch[1], label_smoothing=0.05)

    def validation_step(self, batch, index):
        self.log("accuracy", (self(batch[0]).argmax(1) == batch[1]).float().mean())

    def configure_optimizers(self):
        optimizer = torch.optim.AdamW(self.parameters(), lr=1e-2)
        warmup = torch.optim.lr_scheduler.LambdaLR(optimizer, lambda s: min(1.0, s / 6))
        return [optimizer], [{"scheduler": warmup, "interval": "step"}]
# %%
trainer = L.Trainer(accelerator=device, devices=1, max_epochs=5, accumulate_grad_batches=2, gradient_clip_val=1.0, logger=False, enable_checkpointing=False, enable_progress_bar=False, enable_model_summary=False)
trainer.fit(Classifier(), loader, DataLoader(TensorDataset(X[1400:], y[1400:]), batch_size=128))
print(trainer.callback_metrics)
