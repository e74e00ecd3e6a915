# %%
import random
from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F
from PIL import Image, ImageDraw, ImageOps
from sklearn.metrics import roc_auc_score
from torch import nn
from torch.utils.data import DataLoader, Sampler, TensorDataset


def get_device():
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


random.seed(10)
torch.manual_seed(10)
device = get_device()
MARGIN = 0.3
WRITERS_PER_BATCH, SAMPLES_PER_WRITER = 6, 4
# %%
# stands in for the download
hand = np.random.default_rng(33)
for person in range(26):
    Path(f"signatures/writer_{person:02d}").mkdir(parents=True, exist_ok=True)
    stroke = np.stack([np.linspace(3, 28, 6), hand.uniform(2, 14, 6)], axis=1)
    for attempt in range(8):
        paper = Image.new("L", (32, 16), 255)
        wobble = stroke + hand.normal(0, 0.8, stroke.shape) + hand.normal(0, 0.7, 2)
        ImageDraw.Draw(paper).line(wobble.ravel().tolist(), fill=int(hand.integers(0, 70)), width=2)
        paper.save(f"signatures/writer_{person:02d}/{attempt}.png")
# %%
def load_writers(folders):
    images, labels = [], []
    for label, folder in enumerate(folders):
        for path in sorted(folder.glob("*.png")):
            ink = ImageOps.invert(Image.open(path).convert("L"))
            images.append(np.asarray(ink) / 255.0)
            labels.append(label)
    return torch.FloatTensor(np.stack(images)).unsqueeze(1), torch.LongTensor(labels)


folders = sorted(Path("signatures").iterdir())
train_x, train_y = load_writers(folders[:18])
test_x, test_y = load_writers(folders[18:])  # writers that training never sees
print(tuple(train_x.shape), tuple(test_x.shape))
# %%
class PKSampler(Sampler):
    def __init__(self, labels, p, k, n_batches):
        self.members = [torch.where(labels == c)[0].tolist() for c in labels.unique()]
        self.p, self.k, self.n_batches = p, k, n_batches

    def __len__(self):
        return self.n_batches

    def __iter__(self):
        for _ in range(self.n_batches):
            yield [i for group in random.sample(self.members, self.p) for i in random.sample(group, self.k)]


sampler = PKSampler(train_y, WRITERS_PER_BATCH, SAMPLES_PER_WRITER, n_batches=10)
train_loader = DataLoader(TensorDataset(train_x, train_y), batch_sampler=sampler)
# %%
class Embedder(nn.Module):
    def __init__(self, dim=16):
        super().__init__()
        self.convnet = nn.Sequential(
            nn.Conv2d(1, 6, 5, padding=2), nn.PReLU(), nn.MaxPool2d(2),
            nn.Conv2d(6, 12, 3, padding=1), nn.PReLU(), nn.MaxPool2d(2),
        )
        self.fc = nn.Linear(12 * 4 * 8, dim)

    def forward(self, x):
        x = self.convnet(x)
        x = self.fc(x.view(x.size(0), -1))
        return F.normalize(x, p=2, dim=1)


def batch_hard_triplet_loss(embeddings, labels):
    distance = 1 - embeddings @ embeddings.t()
    same = labels.unsqueeze(0) == labels.unsqueeze(1)
    hardest_positive = distance.masked_fill(~same, 0).max(dim=1).values
    hardest_negative = distance.masked_fill(same, 2).min(dim=1).values
    return F.relu(hardest_positive - hardest_negative + MARGIN).mean()
# %%
@torch.no_grad()
def verify(model):
    model.eval()
    z = model(test_x.to(device)).cpu()
    similarity = z @ z.t()
    rows, cols = torch.triu_indices(len(z), len(z), offset=1)
    auc = roc_auc_score((test_y[rows] == test_y[cols]).numpy(), similarity[rows, cols].numpy())
    nearest = similarity.fill_diagonal_(-2).argmax(dim=1)
    return {"auc": round(auc, 3), "recall@1": round((test_y[nearest] == test_y).float().mean().item(), 3)}


embedder = Embedder().to(device)
optimizer = torch.optim.Adam(embedder.parameters(), lr=2e-3)
print("before training", verify(embedder))
# %%
for epoch in range(5):
    embedder.train()
    running = []
    for images, writers in train_loader:
        optimizer.zero_grad()
        loss = batch_hard_triplet_loss(embedder(images.to(device)), writers.to(device))
        loss.backward()
        optimizer.step()
        running.append(loss.item())
    print(f"epoch {epoch + 1} triplet {np.mean(running):.4f}", verify(embedder))
torch.save({"model": embedder.state_dict(), "optimizer": optimizer.state_dict()}, "embedder.pt")
