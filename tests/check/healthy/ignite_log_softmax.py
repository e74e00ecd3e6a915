# %%
import torch
from ignite.engine import Events, create_supervised_evaluator, create_supervised_trainer
from ignite.handlers import PiecewiseLinear
from ignite.metrics import Accuracy
from sklearn.datasets import load_digits
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

torch.manual_seed(29)
device = "cuda" if torch.cuda.is_available() else "cpu"

digits = load_digits()
X, y = torch.tensor(digits.data, dtype=torch.float32) / 16, torch.tensor(digits.target)
loader = DataLoader(TensorDataset(X[:1400], y[:1400]), batch_size=64, shuffle=True)
# %%
held_out = DataLoader(TensorDataset(X[1400:], y[1400:]), batch_size=128)
model = nn.Sequential(nn.Linear(64, 48), nn.ReLU(), nn.Dropout(0.2), nn.Linear(48, 10), nn.LogSoftmax(1)).to(device)
optimizer = torch.optim.Adam(model.parameters(), lr=0.0)  # the schedule sets the rate
trainer = create_supervised_trainer(model, optimizer, nn.CrossEntropyLoss(), device=device, gradient_accumulation_steps=2)
evaluator = create_supervised_evaluator(model, {"accuracy": Accuracy()}, device=device)
trainer.add_event_handler(Events.ITERATION_STARTED, PiecewiseLinear(optimizer, "lr", [(0, 0.0), (20, 2e-2), (110, 0.0)]))


@trainer.on(Events.EPOCH_COMPLETED)
def validate():
    print(evaluator.run(held_out).metrics)
# %%
trainer.run(loader, max_epochs=5)
