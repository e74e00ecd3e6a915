# %%
import math

import numpy as np
import torch
from ignite.engine import Engine, Events, create_supervised_evaluator
from ignite.handlers import EarlyStopping
from ignite.metrics import Accuracy, ConfusionMatrix, Loss, RunningAverage
from ignite.utils import manual_seed
from torch import nn
from torch.utils.data import DataLoader, Subset, TensorDataset

manual_seed(19)
device = "cuda" if torch.cuda.is_available() else "cpu"
PARTS = ("ball", "rod", "washer")
# %%
scanner = np.random.default_rng(19)
part_ids = scanner.integers(0, 3, 200)
points = scanner.normal(size=(200, 40, 3))
points /= np.linalg.norm(points, axis=2, keepdims=True)
points *= np.array([[1, 1, 1], [0.3, 0.3, 1.5], [1, 1, 0.15]])[part_ids][:, None]
points = points * scanner.uniform(5, 20, (200, 1, 1)) + scanner.normal(0, 30, (200, 1, 3))
np.save("scans_mm.npy", points.astype(np.float32))
np.save("part_ids.npy", part_ids)
# %%
clouds = torch.from_numpy(np.load("scans_mm.npy"))
clouds = clouds - clouds.mean(dim=1, keepdim=True)
clouds = clouds / clouds.norm(dim=2).amax(dim=1)[:, None, None]
dataset = TensorDataset(clouds, torch.from_numpy(np.load("part_ids.npy")).long())

indices = torch.randperm(len(dataset)).tolist()
train_loader = DataLoader(Subset(dataset, indices[:128]), batch_size=16, shuffle=True)
val_loader = DataLoader(Subset(dataset, indices[128:164]), batch_size=36)
test_loader = DataLoader(Subset(dataset, indices[164:]), batch_size=36)
# %%
class PointNet(nn.Module):
    def __init__(self, num_classes):
        super().__init__()
        self.per_point = nn.Sequential(nn.Linear(3, 16), nn.ReLU(), nn.Linear(16, 32))
        self.classifier = nn.Sequential(nn.LayerNorm(32), nn.Dropout(0.1), nn.Linear(32, num_classes))

    def forward(self, xyz):
        return self.classifier(self.per_point(xyz).amax(dim=1))


def spin(xyz):
    """Turn each cloud about the vertical axis by its own random angle."""
    angle = 2 * math.pi * torch.rand(len(xyz), 1, device=xyz.device)
    x, y, z = xyz.unbind(-1)
    return torch.stack([x * angle.cos() - y * angle.sin(), x * angle.sin() + y * angle.cos(), z], dim=-1)


model = PointNet(len(PARTS)).to(device)
criterion = nn.CrossEntropyLoss()
optimizer = torch.optim.NAdam(model.parameters(), lr=6e-3)
# %%
def train_step(engine, batch):
    model.train()
    xyz, target = (item.to(device) for item in batch)
    optimizer.zero_grad()
    loss = criterion(model(spin(xyz)), target)
    loss.backward()
    optimizer.step()
    return loss.item()


trainer = Engine(train_step)
RunningAverage(output_transform=lambda value: value).attach(trainer, "loss")
validator = create_supervised_evaluator(model, {"accuracy": Accuracy(), "nll": Loss(criterion)}, device=device)
stopper = EarlyStopping(patience=2, score_function=lambda engine: -engine.state.metrics["nll"], trainer=trainer)
validator.add_event_handler(Events.COMPLETED, stopper)


@trainer.on(Events.EPOCH_COMPLETED)
def validate(engine):
    metrics = validator.run(val_loader).metrics
    print(f"Epoch[{engine.state.epoch}] loss {engine.state.metrics['loss']:.3f} val acc {metrics['accuracy']:.2f}")


trainer.run(train_loader, max_epochs=5)
# %%
tester = create_supervised_evaluator(model, {"accuracy": Accuracy(), "cm": ConfusionMatrix(len(PARTS))}, device=device)
final = tester.run(test_loader).metrics
print("test accuracy", round(final["accuracy"], 3))
for part, row in zip(PARTS, final["cm"].tolist()):
    print(f"{part:>7}", row)
