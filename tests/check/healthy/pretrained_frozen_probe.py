# %%
import torch
import torch.nn.functional as F
from torch import nn
from transformers import AutoModel, AutoTokenizer

torch.manual_seed(2)
device = "cuda" if torch.cuda.is_available() else "cpu"

texts = ["a wonderful film", "dull and far too long", "i loved every minute", "a terrible script", "great acting", "i hated it", "warm and very funny", "an awful mess"]
labels = [1, 0, 1, 0, 1, 0, 1, 0]
# %%
name = "distilbert/distilbert-base-uncased"
tokenizer = AutoTokenizer.from_pretrained(name)


class Probe(nn.Module):
    def __init__(self):
        super().__init__()
        self.backbone = AutoModel.from_pretrained(name).requires_grad_(False)
        self.head = nn.Sequential(nn.Dropout(0.1), nn.Linear(768, 2))

    def train(self, mode=True):
        super().train(mode)
        self.backbone.eval()
        return self

    def forward(self, input_ids, attention_mask):
        hidden = self.backbone(input_ids=input_ids, attention_mask=attention_mask).last_hidden_state
        mask = attention_mask.unsqueeze(-1)
        return self.head((hidden * mask).sum(1) / mask.sum(1))


model = Probe().to(device)
optimizer = torch.optim.AdamW(model.parameters(), lr=3e-3)
batch = tokenizer(texts, padding=True, return_tensors="pt").to(device)
targets = torch.tensor(labels, device=device)
# %%
model.train()
losses = []
for step in range(6):
    loss = F.cross_entropy(model(batch["input_ids"], batch["attention_mask"]), targets)
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    losses.append(loss.item())
print(f"loss {losses[0]:.3f} -> {losses[-1]:.3f}")
