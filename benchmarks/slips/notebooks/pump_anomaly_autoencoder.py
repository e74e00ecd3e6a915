# %%
import numpy as np
import pandas as pd
import pytorch_lightning as pl
import torch
from pytorch_lightning.callbacks import EarlyStopping
from sklearn.metrics import average_precision_score, precision_score, recall_score
from sklearn.preprocessing import StandardScaler
from torch import nn
from torch.utils.data import DataLoader

pl.seed_everything(55, workers=True)
accelerator = "gpu" if torch.cuda.is_available() else "cpu"
WINDOW, STRIDE = 16, 4
# %%
# stands in for the download
plant = np.random.default_rng(55)
for log_name, ticks, n_faults in [("pump_normal.csv", 1500, 0), ("pump_monitoring.csv", 700, 6)]:
    angle = 2 * np.pi * np.arange(ticks) / 23
    gauges = np.stack([np.sin(angle), np.cos(angle), np.sin(angle + 0.8)], axis=1) + plant.normal(0, 0.1, (ticks, 3))
    broken = np.zeros(ticks, dtype=int)
    for onset in plant.integers(20, ticks - 30, n_faults):
        gauges[onset:onset + 10] += plant.normal(0, 1.2, (10, 3))
        broken[onset:onset + 10] = 1
    readings = pd.DataFrame(gauges * [0.4, 12, 3] + [5, 220, 61], columns=["s_pressure", "s_flow", "s_temp"])
    readings.assign(fault=broken).to_csv(log_name, index_label="tick")
# %%
normal = pd.read_csv("pump_normal.csv", index_col="tick")
monitoring = pd.read_csv("pump_monitoring.csv", index_col="tick")
sensors = [c for c in normal.columns if c.startswith("s_")]
fit_part, check_part = normal.iloc[:1200], normal.iloc[1200:]
scaler = StandardScaler().fit(fit_part[sensors])


def windows_of(frame):
    values = torch.tensor(scaler.transform(frame[sensors]), dtype=torch.float32)
    return values.unfold(0, WINDOW, STRIDE).contiguous()  # (windows, sensors, time)


train_loader = DataLoader(windows_of(fit_part), batch_size=32, shuffle=True)
val_loader = DataLoader(windows_of(check_part), batch_size=64)
test_loader = DataLoader(windows_of(monitoring), batch_size=64)
is_fault = torch.tensor(monitoring["fault"].values).unfold(0, WINDOW, STRIDE).amax(dim=1).numpy()
# %%
class DenoisingAE(pl.LightningModule):
    def __init__(self, n_sensors, code_size=4, noise=0.1, lr=1e-2):
        super().__init__()
        self.noise, self.lr = noise, lr
        self.encoder = nn.Sequential(
            nn.Conv1d(n_sensors, 8, 4, stride=2, padding=1),
            nn.ELU(),
            nn.Flatten(),
            nn.Linear(8 * WINDOW // 2, code_size),
        )
        self.decoder = nn.Sequential(
            nn.Linear(code_size, 8 * WINDOW // 2),
            nn.ELU(),
            nn.Unflatten(1, (8, WINDOW // 2)),
            nn.ConvTranspose1d(8, n_sensors, 4, stride=2, padding=1),
        )
        self.criterion = nn.MSELoss()

    def forward(self, x):
        return self.decoder(self.encoder(x))

    def training_step(self, batch, batch_idx):
        corrupted = batch + self.noise * torch.randn_like(batch)
        loss = self.criterion(self(corrupted), batch)
        self.log("train_mse", loss, on_step=False, on_epoch=True)
        return loss

    def validation_step(self, batch, batch_idx):
        self.log("val_mse", self.criterion(self(batch), batch))

    def predict_step(self, batch, batch_idx):
        return (self(batch) - batch).pow(2).mean(dim=(1, 2))

    def configure_optimizers(self):
        optimizer = torch.optim.Adam(self.parameters(), lr=self.lr)
        plateau = torch.optim.lr_scheduler.ReduceLROnPlateau(optimizer, mode="min", factor=0.3, patience=1)
        return {"optimizer": optimizer, "lr_scheduler": {"scheduler": plateau, "monitor": "val_mse"}}
# %%
class PrintMetrics(pl.Callback):
    def on_train_epoch_end(self, trainer, pl_module):
        print(trainer.current_epoch, {k: round(v.item(), 4) for k, v in trainer.callback_metrics.items()})


autoencoder = DenoisingAE(len(sensors))
trainer = pl.Trainer(
    accelerator=accelerator,
    devices=1,
    max_epochs=6,
    callbacks=[EarlyStopping(monitor="val_mse", mode="min", patience=3), PrintMetrics()],
    num_sanity_val_steps=0,
    logger=False,
    enable_checkpointing=False,
    enable_progress_bar=False,
    enable_model_summary=False,
)
trainer.fit(autoencoder, train_loader, val_loader)
# %%
normal_errors = torch.cat(trainer.predict(autoencoder, val_loader)).numpy()
errors = torch.cat(trainer.predict(autoencoder, test_loader)).numpy()
threshold = normal_errors.mean() + 4 * normal_errors.std()
alarm = (errors > threshold).astype(int)
print(f"threshold {threshold:.4f}, AP {average_precision_score(is_fault, errors):.3f}")
print(f"precision {precision_score(is_fault, alarm):.3f}, recall {recall_score(is_fault, alarm):.3f}")
