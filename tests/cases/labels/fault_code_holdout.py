# %%
import numpy as np
import pandas as pd
import torch
from ignite.engine import Events, create_supervised_evaluator, create_supervised_trainer
from ignite.metrics import Loss
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import LabelEncoder, StandardScaler
from torch import nn
from torch.utils.data import DataLoader, Dataset

torch.manual_seed(13)
rng = np.random.default_rng(13)
device = "cuda" if torch.cuda.is_available() else "cpu"
SENSORS = ["rpm", "oil_temp", "vibration", "current", "pressure"]
log = pd.DataFrame(rng.normal(50, 9, (160, 5)), columns=SENSORS).assign(fault=rng.choice([110, 230, 340, 520], 160))
# %%
fit_rows, holdout_rows = (part.copy() for part in train_test_split(log, test_size=0.25, random_state=0))
scaler, encoder = StandardScaler(), LabelEncoder()
fit_rows[SENSORS] = scaler.fit_transform(fit_rows[SENSORS])
fit_rows["fault"] = encoder.fit_transform(fit_rows["fault"])
holdout_rows[SENSORS] = scaler.transform(holdout_rows[SENSORS])
# %%
class PumpLog(Dataset):
    def __init__(self, rows):
        self.x, self.y = rows[SENSORS].to_numpy("float32"), rows["fault"].to_numpy()

    def __len__(self):
        return len(self.y)

    def __getitem__(self, i):
        return self.x[i], self.y[i]

fit_dl = DataLoader(PumpLog(fit_rows), batch_size=24, shuffle=True)
holdout_dl = DataLoader(PumpLog(holdout_rows), batch_size=20)
# %%
net = nn.Sequential(nn.Linear(5, 20), nn.Tanh(), nn.Linear(20, len(encoder.classes_))).to(device)
xent = nn.CrossEntropyLoss()
trainer = create_supervised_trainer(net, torch.optim.SGD(net.parameters(), lr=0.05), xent, device=device)
evaluator = create_supervised_evaluator(net, metrics={"xent": Loss(xent)}, device=device)
scores = []

@trainer.on(Events.EPOCH_COMPLETED(every=2))
def score(engine):
    scores.append(evaluator.run(holdout_dl).metrics["xent"])
# %%
trainer.run(fit_dl, max_epochs=4)
