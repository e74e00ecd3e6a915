# %%
import torch
import torch.nn.functional as F
from ignite.engine import Engine, Events, create_supervised_evaluator
from ignite.metrics import Accuracy
from sklearn.datasets import load_breast_cancer
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

torch.manual_seed(125)
device = "cuda" if torch.cuda.is_available() else "cpu"

table = load_breast_cancer()
order = torch.randperm(560)
cells = torch.tensor(table.data, dtype=torch.float32)[order]
benign = torch.tensor(table.target)[order]
fit_dl = DataLoader(TensorDataset(cells[:400], benign[:400]), batch_size=80, shuffle=True)
dev_dl = DataLoader(TensorDataset(cells[400:], benign[400:]), batch_size=80)
screen = nn.Sequential(nn.BatchNorm1d(30), nn.Linear(30, 16), nn.ReLU(), nn.Dropout(0.2), nn.Linear(16, 2)).to(device)
opt = torch.optim.SGD(screen.parameters(), lr=0.1)
# %%
def learn(engine, batch):
    x, y = batch
    loss = F.cross_entropy(screen(x.to(device)), y.to(device))
    opt.zero_grad()
    loss.backward()
    nn.utils.clip_grad_norm_(screen.parameters(), 2.0)
    opt.step()
    return loss.item()


trainer = Engine(learn)
evaluator = create_supervised_evaluator(screen, metrics={"acc": Accuracy()}, device=device)


@trainer.on(Events.STARTED | Events.EPOCH_COMPLETED)
def validate():
    print(trainer.state.epoch, evaluator.run(dev_dl).metrics["acc"])
# %%
final = trainer.run(fit_dl, max_epochs=10)
