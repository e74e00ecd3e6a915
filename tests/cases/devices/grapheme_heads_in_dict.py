# %%
import torch
import torch.nn as nn

class CFG:
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    targets = {"root": 12, "vowel": 5, "consonant": 4}
    lr = 1e-3

torch.manual_seed(2020)
glyphs = torch.rand(16, 1, 20, 20)
answers = {name: torch.randint(0, n, (16,)) for name, n in CFG.targets.items()}

# %%
class MultiHead(nn.Module):
    def __init__(self, targets):
        super().__init__()
        self.backbone = nn.Sequential(nn.Conv2d(1, 10, 3, 2), nn.ReLU(), nn.AdaptiveMaxPool2d(1), nn.Flatten())
        self.heads = {}
        for name, n_out in targets.items():
            self.heads[name] = nn.Linear(10, n_out)

    def forward(self, x):
        feats = self.backbone(x)
        return {name: head(feats) for name, head in self.heads.items()}

def train_fn(model, optimizer):
    outputs = model(glyphs.to(CFG.device))
    loss = sum(nn.functional.cross_entropy(outputs[k], answers[k].to(CFG.device)) for k in outputs)
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    return loss.item()

# %%
model = MultiHead(CFG.targets).to(CFG.device)
optimizer = torch.optim.AdamW(model.parameters(), lr=CFG.lr)

# %%
for epoch in range(3):
    print(epoch, train_fn(model, optimizer))
