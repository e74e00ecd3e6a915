# %%
import lightning as L
import numpy as np
import pandas as pd
import torch
import torch.nn.functional as F
from torch import nn
from torch.utils.data import DataLoader, TensorDataset
from torchmetrics import MeanAbsoluteError

L.seed_everything(64)
device = "cuda" if torch.cuda.is_available() else "cpu"
LOOKBACK, HORIZON = 15, 3
# %%
weather = np.random.default_rng(64)
rain = weather.gamma(2, 3, 600) * (weather.random(600) < 0.25)
runoff = np.convolve(rain, [0, 0, 0.01, 0.03, 0.04, 0.03, 0.02, 0.015, 0.01, 0.005])[:600]
pd.DataFrame({
    "time": pd.date_range("2023-10-01", periods=600, freq="h"),
    "rain_mm": rain.round(1),
    "level_m": (1.2 + runoff + weather.normal(0, 0.01, 600)).round(3),
}).to_csv("gauge.csv", index=False)
# %%
gauge = pd.read_csv("gauge.csv", parse_dates=["time"], index_col="time").sort_index()
periods = {"train": gauge.iloc[:400], "val": gauge.iloc[400:500], "test": gauge.iloc[500:]}
mean, std = periods["train"].mean(), periods["train"].std()


def make_loader(name):
    scaled = torch.tensor(((periods[name] - mean) / std)[["rain_mm", "level_m"]].to_numpy(), dtype=torch.float32)
    windows = scaled.unfold(0, LOOKBACK + HORIZON, 1)  # (window, channel, time)
    dataset = TensorDataset(windows[:, :, :LOOKBACK], windows[:, 1, LOOKBACK:])
    return DataLoader(dataset, batch_size=64, shuffle=name == "train")
# %%
class RiverTCN(L.LightningModule):
    def __init__(self, level_std, channels=12, lr=1e-2):
        super().__init__()
        self.save_hyperparameters()
        self.stem = nn.Conv1d(2, channels, 1)
        self.blocks = nn.ModuleList([nn.Conv1d(channels, channels, 3, dilation=d) for d in (1, 2, 4)])
        self.head = nn.Linear(channels, HORIZON)
        self.test_mae = MeanAbsoluteError()

    def forward(self, x):
        h = self.stem(x)
        for conv in self.blocks:
            h = h + F.relu(conv(F.pad(h, (2 * conv.dilation[0], 0))))
        return x[:, 1, -1:] + self.head(h[:, :, -1])

    def training_step(self, batch, batch_idx):
        x, y = batch
        loss = F.huber_loss(self(x), y)
        self.log("train_loss", loss, on_step=False, on_epoch=True)
        return loss

    def validation_step(self, batch, batch_idx):
        x, y = batch
        self.log("val_loss", F.huber_loss(self(x), y))

    def test_step(self, batch, batch_idx):
        x, y = batch
        self.test_mae.update(self(x) * self.hparams.level_std, y * self.hparams.level_std)
        self.log("test_mae_m", self.test_mae)

    def configure_optimizers(self):
        optimizer = torch.optim.Adam(self.parameters(), lr=self.hparams.lr)
        return [optimizer], [torch.optim.lr_scheduler.StepLR(optimizer, step_size=2, gamma=0.6)]
# %%
model = RiverTCN(level_std=float(std["level_m"]))
trainer = L.Trainer(
    accelerator=device,
    devices=1,
    max_epochs=4,
    gradient_clip_val=1.0,
    logger=False,
    enable_checkpointing=False,
    enable_progress_bar=False,
    enable_model_summary=False,
)
trainer.fit(model, make_loader("train"), make_loader("val"))
print({name: round(value.item(), 4) for name, value in trainer.callback_metrics.items()})
# %%
test_loader = make_loader("test")
scores = trainer.test(model, test_loader, verbose=False)[0]
x_test, y_test = test_loader.dataset.tensors
persistence = (x_test[:, 1, -1:] - y_test).abs().mean().item() * std["level_m"]
print(f"MAE {scores['test_mae_m']:.3f} m; repeating the last reading gives {persistence:.3f} m")
