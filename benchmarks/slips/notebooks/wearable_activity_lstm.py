# %%
import lightning.pytorch as pl
import numpy as np
import pandas as pd
import torch
import torch.nn as nn
from lightning.pytorch.callbacks import ModelCheckpoint
from lightning.pytorch.loggers import CSVLogger
from sklearn.model_selection import GroupShuffleSplit
from sklearn.preprocessing import LabelEncoder
from torch.utils.data import DataLoader, Dataset
from torchmetrics.classification import MulticlassAccuracy, MulticlassF1Score

pl.seed_everything(81)
device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
FEATURE_COLUMNS = ["acc_x", "acc_y", "acc_z", "magnitude"]
N_EPOCHS = 5
BATCH_SIZE = 24
# %%
# stands in for the download
wrist = np.random.default_rng(81)
gaits = {"sitting": (0.1, 0.2, 2.0), "standing": (0.1, 0.2, 9.0), "walking": (2.0, 0.6, 8.0), "running": (6, 1.3, 7.0)}
traces, diary = [], []
for sid in range(288):
    doing = list(gaits)[sid % 4]
    swing, pace, upright = gaits[doing]
    xyz = swing * np.sin(pace * np.arange(20)[:, None] + wrist.uniform(0, 6, 3)) + [0, upright, 9.8 - upright]
    traces.append(np.column_stack([np.full(20, sid), np.arange(20), xyz + wrist.normal(0, 0.5, (20, 3))]))
    diary.append((sid, sid // 24, doing))
dumped = pd.DataFrame(np.vstack(traces), columns=["series_id", "step", "acc_x", "acc_y", "acc_z"])
dumped.astype({"series_id": int, "step": int}).round(3).to_csv("X_sensors.csv", index=False)
pd.DataFrame(diary, columns=["series_id", "subject", "activity"]).to_csv("y_activity.csv", index=False)
# %%
readings = pd.read_csv("X_sensors.csv").sort_values(["series_id", "step"])
info = pd.read_csv("y_activity.csv").sort_values("series_id")
readings["magnitude"] = np.linalg.norm(readings[["acc_x", "acc_y", "acc_z"]], axis=1)
label_encoder = LabelEncoder()
labels = label_encoder.fit_transform(info["activity"])
sequences = readings[FEATURE_COLUMNS].to_numpy().reshape(len(info), -1, len(FEATURE_COLUMNS))

splitter = GroupShuffleSplit(n_splits=1, test_size=0.25, random_state=81)
train_idx, val_idx = next(splitter.split(sequences, labels, groups=info["subject"]))
center = sequences[train_idx].mean(axis=(0, 1), keepdims=True)
spread = sequences[train_idx].std(axis=(0, 1), keepdims=True)
sequences = (sequences - center) / spread
# %%
class ActivityDataset(Dataset):
    def __init__(self, sequences, labels):
        self.sequences = sequences
        self.labels = labels

    def __len__(self):
        return len(self.labels)

    def __getitem__(self, idx):
        return dict(sequence=torch.tensor(self.sequences[idx]).float(), label=torch.tensor(self.labels[idx]).long())


train_loader = DataLoader(ActivityDataset(sequences[train_idx], labels[train_idx]), BATCH_SIZE, shuffle=True)
val_loader = DataLoader(ActivityDataset(sequences[val_idx], labels[val_idx]), BATCH_SIZE, shuffle=False)
# %%
class AttentiveLSTM(nn.Module):
    def __init__(self, n_features, n_classes, n_hidden=20):
        super().__init__()
        self.lstm = nn.LSTM(input_size=n_features, hidden_size=n_hidden, batch_first=True)
        self.attention = nn.Linear(n_hidden, 1, bias=False)
        self.dropout = nn.Dropout(0.2)
        self.classifier = nn.Linear(n_hidden, n_classes)

    def forward(self, x):
        states, _ = self.lstm(x)
        weights = torch.softmax(self.attention(states), dim=1)
        summary = torch.sum(weights * states, dim=1)
        return self.classifier(self.dropout(summary))
# %%
class ActivityPredictor(pl.LightningModule):
    def __init__(self, n_features, n_classes):
        super().__init__()
        self.save_hyperparameters()
        self.model = AttentiveLSTM(n_features, n_classes)
        self.criterion = nn.CrossEntropyLoss(label_smoothing=0.05)
        self.val_acc = MulticlassAccuracy(n_classes, average="micro")
        self.val_f1 = MulticlassF1Score(n_classes)

    def forward(self, x):
        return self.model(x)

    def training_step(self, batch, batch_idx):
        loss = self.criterion(self(batch["sequence"]), batch["label"])
        self.log("train_loss", loss, on_step=False, on_epoch=True)
        return loss

    def validation_step(self, batch, batch_idx):
        logits = self(batch["sequence"])
        self.val_acc.update(logits, batch["label"])
        self.val_f1.update(logits, batch["label"])
        self.log("val_loss", self.criterion(logits, batch["label"]))
        self.log_dict({"val_acc": self.val_acc, "val_f1": self.val_f1})

    def configure_optimizers(self):
        optimizer = torch.optim.AdamW(self.parameters(), lr=0.03)
        steps = self.trainer.estimated_stepping_batches
        scheduler = torch.optim.lr_scheduler.OneCycleLR(optimizer, max_lr=0.03, total_steps=steps)
        return [optimizer], [{"scheduler": scheduler, "interval": "step"}]
# %%
checkpoint = ModelCheckpoint(dirpath="checkpoints", filename="best", monitor="val_loss", mode="min")
logger = CSVLogger("logs", name="activity")
trainer = pl.Trainer(
    max_epochs=N_EPOCHS, accelerator=device.type, devices=1, logger=logger, callbacks=[checkpoint],
    gradient_clip_val=1.0, log_every_n_steps=3, enable_progress_bar=False, enable_model_summary=False,
)
trainer.fit(ActivityPredictor(len(FEATURE_COLUMNS), len(label_encoder.classes_)), train_loader, val_loader)
print(pd.read_csv(f"{logger.log_dir}/metrics.csv").groupby("epoch").last().round(3))
# %%
best = ActivityPredictor.load_from_checkpoint(checkpoint.best_model_path).to(device)
best.freeze()
predictions = torch.cat([best(batch["sequence"].to(device)).argmax(dim=1) for batch in val_loader]).cpu().numpy()
truth = label_encoder.inverse_transform(labels[val_idx])
print(pd.crosstab(truth, label_encoder.inverse_transform(predictions), rownames=["true"], colnames=["predicted"]))
