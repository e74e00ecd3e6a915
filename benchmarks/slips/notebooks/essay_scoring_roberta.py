# %%
import numpy as np
import pandas as pd
import torch
import torch.nn as nn
from torch.utils.data import DataLoader, Dataset
from transformers import AutoModel, RobertaConfig, get_cosine_schedule_with_warmup


class CFG:
    seed = 42
    max_len = 28
    epochs = 5
    batch_size = 16
    encoder_lr = 3e-3
    decoder_lr = 1e-2
    max_grad_norm = 5.0
    target_cols = ["cohesion", "vocabulary"]


torch.manual_seed(CFG.seed)
device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
# %%
# stands in for the download
pupil = np.random.default_rng(36)
plain = "school is good we like it a lot they go there people think things".split()
linking, ornate = ["however", "therefore", "moreover"], ["profound", "meticulous", "ambiguous", "resilient"]
scripts = []
for seat in range(220):
    flow, flair = pupil.uniform(0, 0.4, 2)
    pools = pupil.choice(3, pupil.integers(12, 25), p=[1 - flow - flair, flow, flair])
    prose = " ".join(pupil.choice([plain, linking, ornate][k]) for k in pools)
    marks = [min(5.0, round(2 * (1.5 + 7 * np.mean(pools == k))) / 2) for k in (1, 2)]
    scripts.append([f"E{seat:04d}", prose, *marks])
pd.DataFrame(scripts, columns=["text_id", "full_text", "cohesion", "vocabulary"]).to_csv("essays.csv", index=False)
# %%
essays = pd.read_csv("essays.csv").sample(frac=1, random_state=CFG.seed).reset_index(drop=True)
train_folds, valid_folds = essays.iloc[:176], essays.iloc[176:]

BOS, PAD, EOS, UNK = 0, 1, 2, 3
known_words = sorted(train_folds["full_text"].str.lower().str.split().explode().unique())
word_ids = {w: i for i, w in enumerate(known_words, start=4)}


def prepare_input(text):
    ids = [BOS] + [word_ids.get(w, UNK) for w in text.lower().split()][:CFG.max_len - 2] + [EOS]
    padding = CFG.max_len - len(ids)
    return {
        "input_ids": torch.tensor(ids + [PAD] * padding, dtype=torch.long),
        "attention_mask": torch.tensor([1] * len(ids) + [0] * padding, dtype=torch.long),
    }
# %%
class EssayDataset(Dataset):
    def __init__(self, df):
        self.texts = df["full_text"].tolist()
        self.labels = df[CFG.target_cols].values

    def __len__(self):
        return len(self.texts)

    def __getitem__(self, item):
        return prepare_input(self.texts[item]), torch.tensor(self.labels[item], dtype=torch.float)


def trim_and_move(inputs):
    longest = int(inputs["attention_mask"].sum(dim=1).max())
    return {k: v[:, :longest].to(device) for k, v in inputs.items()}


train_loader = DataLoader(EssayDataset(train_folds), batch_size=CFG.batch_size, shuffle=True, drop_last=True)
valid_loader = DataLoader(EssayDataset(valid_folds), batch_size=CFG.batch_size * 2, shuffle=False)
# %%
class MeanPooling(nn.Module):
    def forward(self, hidden, attention_mask):
        mask = attention_mask.unsqueeze(-1).float()
        return (hidden * mask).sum(1) / mask.sum(1).clamp(min=1e-9)


class Scorer(nn.Module):
    def __init__(self, prior):
        super().__init__()
        config = RobertaConfig(
            vocab_size=len(word_ids) + 4, hidden_size=32, num_hidden_layers=1, num_attention_heads=2,
            intermediate_size=48, max_position_embeddings=CFG.max_len + 2, pad_token_id=PAD,
            hidden_dropout_prob=0.0, attention_probs_dropout_prob=0.0,
        )
        self.backbone = AutoModel.from_config(config, add_pooling_layer=False)
        self.pool = MeanPooling()
        self.fc = nn.Linear(config.hidden_size, len(CFG.target_cols))
        with torch.no_grad():
            self.fc.bias.copy_(prior)

    def forward(self, inputs):
        hidden = self.backbone(**inputs).last_hidden_state
        return self.fc(self.pool(hidden, inputs["attention_mask"]))
# %%
class AverageMeter:
    def __init__(self):
        self.sum, self.count = 0.0, 0

    def update(self, value, n=1):
        self.sum += value * n
        self.count += n

    @property
    def avg(self):
        return self.sum / self.count


def mcrmse(y_true, y_pred):
    return np.sqrt(((y_true - y_pred) ** 2).mean(axis=0)).mean()


model = Scorer(torch.tensor(train_folds[CFG.target_cols].mean().values))
model.to(device)
optimizer = torch.optim.AdamW([
    {"params": model.backbone.parameters(), "lr": CFG.encoder_lr, "weight_decay": 0.01},
    {"params": model.fc.parameters(), "lr": CFG.decoder_lr, "weight_decay": 0.0},
])
scheduler = get_cosine_schedule_with_warmup(optimizer, 3, CFG.epochs * len(train_loader))
criterion = nn.SmoothL1Loss(reduction="mean")
# %%
for epoch in range(CFG.epochs):
    model.train()
    losses = AverageMeter()
    for inputs, labels in train_loader:
        labels = labels.to(device)
        y_preds = model(trim_and_move(inputs))
        loss = criterion(y_preds, labels)
        losses.update(loss.item(), labels.size(0))
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), CFG.max_grad_norm)
        optimizer.step()
        optimizer.zero_grad()
        scheduler.step()

    model.eval()
    preds = []
    for inputs, _ in valid_loader:
        with torch.no_grad():
            preds.append(model(trim_and_move(inputs)).to("cpu").numpy())
    score = mcrmse(valid_folds[CFG.target_cols].values, np.concatenate(preds))
    print(f"Epoch {epoch + 1} - loss {losses.avg:.4f} - MCRMSE {score:.4f}")
