# %%
import torch
import torch.nn as nn
import torch.nn.functional as F
from torch.utils.data import DataLoader, TensorDataset
from ignite.engine import Events, create_supervised_evaluator, create_supervised_trainer
from ignite.metrics import MeanAbsoluteError

torch.manual_seed(9)
device = torch.device("cuda" if torch.cuda.is_available() else "cpu")

# %%
trips = torch.randn(140, 9)
fares = trips[:, :1] * 3 + trips[:, 4:5].abs()
training = DataLoader(TensorDataset(trips[:100], fares[:100]), batch_size=20, shuffle=True)
holdout = DataLoader(TensorDataset(trips[100:], fares[100:]), batch_size=40)

# %%
meter = nn.Sequential(nn.Linear(9, 28), nn.Tanh(), nn.Linear(28, 1)).to(device)
opt = torch.optim.Adam(meter.parameters(), lr=0.01)
trainer = create_supervised_trainer(meter, opt, nn.SmoothL1Loss(), device=device)
evaluator = create_supervised_evaluator(meter, metrics={"mae": MeanAbsoluteError()})
maes = []

@trainer.on(Events.EPOCH_COMPLETED)
def validate(engine):
    evaluator.run(holdout)
    maes.append(evaluator.state.metrics["mae"])

# %%
trainer.run(training, max_epochs=3)
print(maes)
