# %%
import pickle
from collections import OrderedDict

import numpy as np
import pandas as pd
import torch
from ignite.engine import Engine, Events, create_supervised_evaluator
from ignite.handlers import EarlyStopping
from ignite.metrics import Accuracy, ConfusionMatrix, Loss, RunningAverage
from ignite.utils import manual_seed
from torch import nn
from torch.utils.data import DataLoader, TensorDataset, WeightedRandomSampler

manual_seed(37)
device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
train_batch_size, val_batch_size = 32, 64
max_epochs = 6
# %%
# stands in for the download
dashcam = np.random.default_rng(37)
plates = np.kron(dashcam.integers(30, 255, (5, 4, 4, 3)), np.ones((1, 4, 4, 1)))
for bundle, total in [("train", 288), ("valid", 80)]:
    which = dashcam.choice(5, total, p=[0.4, 0.25, 0.15, 0.1, 0.1])
    shots = plates[which] * dashcam.uniform(0.3, 1.0, (total, 1, 1, 1)) + dashcam.normal(0, 35, (total, 16, 16, 3))
    np.savez(f"signs_{bundle}.npz", features=shots.clip(0, 255).astype(np.uint8), labels=which)
pd.DataFrame({"ClassId": range(5), "SignName": ["limit 50", "yield", "stop", "no entry", "roundabout"]}).to_csv(
    "signnames.csv", index=False
)
# %%
sign_names = pd.read_csv("signnames.csv").set_index("ClassId")["SignName"]
n_signs = len(sign_names)


def load_split(name):
    with np.load(f"signs_{name}.npz") as bundle:
        images, labels = bundle["features"], bundle["labels"]
    images = np.transpose(images, (0, 3, 1, 2)).astype("float32")
    # every picture on its own, to even out the lighting
    images -= images.mean(axis=(1, 2, 3), keepdims=True)
    images /= images.std(axis=(1, 2, 3), keepdims=True) + 1e-7
    return torch.from_numpy(images).contiguous(), torch.from_numpy(labels)


x_train, y_train = load_split("train")
x_valid, y_valid = load_split("valid")
# %%
sample_weights = 1.0 / torch.bincount(y_train)[y_train]
sampler = WeightedRandomSampler(sample_weights, num_samples=len(y_train), replacement=True)
train_loader = DataLoader(TensorDataset(x_train, y_train), batch_size=train_batch_size, sampler=sampler)
val_loader = DataLoader(TensorDataset(x_valid, y_valid), batch_size=val_batch_size)
# %%
model = nn.Sequential(OrderedDict([
    ("conv1", nn.Conv2d(3, 6, 3)),
    ("act1", nn.ReLU()),
    ("pool1", nn.AvgPool2d(2)),
    ("conv2", nn.Conv2d(6, 12, 3, stride=2)),
    ("act2", nn.ReLU()),
    ("flatten", nn.Flatten()),
    ("drop", nn.Dropout(0.3)),
    ("fc", nn.Linear(12 * 3 * 3, n_signs)),
    ("log_probs", nn.LogSoftmax(dim=1)),
]))
model.to(device)
optimizer = torch.optim.RMSprop(model.parameters(), lr=1e-3)
criterion = nn.NLLLoss()
# %%
def update(engine, batch):
    model.train()
    x, y = batch[0].to(device), batch[1].to(device)
    optimizer.zero_grad()
    y_pred = model(x)
    loss = criterion(y_pred, y)
    loss.backward()
    optimizer.step()
    return loss.item()


trainer = Engine(update)
RunningAverage(alpha=0.8, output_transform=lambda loss: loss).attach(trainer, "loss")
val_metrics = {"accuracy": Accuracy(), "nll": Loss(criterion), "cm": ConfusionMatrix(n_signs)}
evaluator = create_supervised_evaluator(model, metrics=val_metrics, device=device)
stopper = EarlyStopping(patience=3, score_function=lambda engine: -engine.state.metrics["nll"], trainer=trainer)
evaluator.add_event_handler(Events.COMPLETED, stopper)
history = []


@trainer.on(Events.EPOCH_COMPLETED)
def validate(engine):
    metrics = evaluator.run(val_loader).metrics
    history.append({"train": engine.state.metrics["loss"], "nll": metrics["nll"], "accuracy": metrics["accuracy"]})
# %%
trainer.run(train_loader, max_epochs=max_epochs)
print(pd.DataFrame(history).round(3))
# %%
cm = evaluator.state.metrics["cm"].cpu().numpy()
print(dict(zip(sign_names, (cm.diagonal() / cm.sum(axis=1)).round(2).tolist())))

model.eval()
with torch.no_grad():
    confidence, top = model(x_valid[:2].to(device)).exp().topk(2, dim=1)
for ids, probs in zip(top.tolist(), confidence.tolist()):
    print([(sign_names[i], round(p, 3)) for i, p in zip(ids, probs)])
with open("history.pkl", "wb") as f:
    pickle.dump(history, f)
