# %%
import numpy as np
import pandas as pd
import torch
from torch import nn
from torch.utils.data import DataLoader, Dataset

torch.manual_seed(19)
rng = np.random.default_rng(19)
device = torch.device("cuda" if torch.cuda.is_available() else "cpu")

N_ROOT, N_VOWEL, N_CONSONANT = 20, 11, 7
train = pd.DataFrame({"grapheme_root": rng.permutation(np.arange(96) % N_ROOT),
                      "vowel_diacritic": rng.permutation(np.arange(96) % N_VOWEL),
                      "consonant_diacritic": rng.permutation(np.arange(96) % N_CONSONANT)})
images = rng.integers(0, 256, (96, 12, 12), dtype=np.uint8)
# %%
class GraphemeDataset(Dataset):
    def __init__(self, frame, images):
        self.frame, self.images = frame, images

    def __len__(self):
        return len(self.frame)

    def __getitem__(self, i):
        row = self.frame.iloc[i]
        image = torch.tensor(self.images[i] / 255.0, dtype=torch.float32)[None]
        return image, row.grapheme_root, row.vowel_diacritic, row.consonant_diacritic

train_loader = DataLoader(GraphemeDataset(train, images), batch_size=32, shuffle=True)
# %%
class GraphemeNet(nn.Module):
    def __init__(self):
        super().__init__()
        self.body = nn.Sequential(nn.Conv2d(1, 6, 3), nn.ReLU(), nn.AdaptiveAvgPool2d(2), nn.Flatten())
        self.fc_root = nn.Linear(24, N_ROOT)
        self.fc_vowel = nn.Linear(24, N_VOWEL)
        self.fc_consonant = nn.Linear(24, N_CONSONANT)

    def forward(self, x):
        x = self.body(x)
        return self.fc_root(x), self.fc_vowel(x), self.fc_consonant(x)

ce = nn.CrossEntropyLoss()

def loss_fn(outputs, targets):
    o1, o2, o3 = outputs
    t1, t2, t3 = targets
    l1 = ce(o1, t1)
    l2 = ce(o2, t2)
    l3 = ce(o3, t2)
    return 0.5 * l1 + 0.25 * l2 + 0.25 * l3

model = GraphemeNet().to(device)
optimizer = torch.optim.Adam(model.parameters(), lr=3e-3)
# %%
for epoch in range(2):
    for image, *targets in train_loader:
        loss = loss_fn(model(image.to(device)), [t.to(device) for t in targets])
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
    print(f"epoch {epoch} loss {loss.item():.3f}")
