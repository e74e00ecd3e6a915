# %%
import random

import numpy as np
import pandas as pd
import torch
import torch.nn as nn
from sklearn.metrics import balanced_accuracy_score, log_loss
from sklearn.model_selection import StratifiedKFold
from sklearn.preprocessing import LabelEncoder, OrdinalEncoder, RobustScaler
from torch.utils.data import DataLoader, TensorDataset

CFG = dict(seed=3407, folds=3, epochs=5, batch_size=64, lr=1e-2, d_token=12, patience=2)
CFG["device"] = "cuda" if torch.cuda.is_available() else "cpu"
CATS = ["purpose", "home", "term"]
NUMS = ["income", "amount", "utilization", "late_payments"]


def set_seed(seed):
    random.seed(seed)
    np.random.seed(seed)
    torch.manual_seed(seed)
    torch.backends.cudnn.deterministic = True
# %%
# stands in for the download
bank = np.random.default_rng(70)
book = pd.DataFrame({
    "purpose": bank.choice(["car", "debt", "house", "medical", "travel"], 570),
    "home": bank.choice(["own", "rent", "mortgage", None], 570, p=[0.2, 0.4, 0.35, 0.05]),
    "term": bank.choice(["36 months", "60 months"], 570),
    "income": bank.lognormal(10.9, 0.5, 570).round(),
    "amount": bank.integers(10, 350, 570) * 100,
    "utilization": bank.beta(2, 2, 570),
    "late_payments": bank.poisson(0.8, 570),
})
danger = 3 * book.utilization + 0.7 * book.late_payments + (book.term == "60 months") - np.log(book.income)
book["grade"] = pd.qcut(danger + bank.normal(0, 0.25, 570), [0, 0.5, 0.8, 1], labels=["A", "B", "C"]).astype(str)
book.to_parquet("loans.parquet")
# %%
loans = pd.read_parquet("loans.parquet")
loans[CATS] = loans[CATS].fillna("missing")
loans[["income", "amount"]] = np.log10(loans[["income", "amount"]])
target_encoder = LabelEncoder()
y = target_encoder.fit_transform(loans["grade"])
n_classes = len(target_encoder.classes_)
ordinal = OrdinalEncoder(dtype=np.int64)
x_cat = ordinal.fit_transform(loans[CATS])
sizes = [len(c) for c in ordinal.categories_]
# %%
def make_loader(rows, scaler, shuffle):
    x_num = scaler.transform(loans.iloc[rows][NUMS])
    tensors = torch.tensor(x_num, dtype=torch.float), torch.tensor(x_cat[rows]), torch.tensor(y[rows])
    return DataLoader(TensorDataset(*tensors), batch_size=CFG["batch_size"], shuffle=shuffle)


class EarlyStopping:
    def __init__(self, patience, path):
        self.patience, self.path = patience, path
        self.best, self.counter = np.inf, 0

    def __call__(self, value, model):
        if value < self.best:
            self.best, self.counter = value, 0
            torch.save(model.state_dict(), self.path)
        else:
            self.counter += 1
        return self.counter >= self.patience
# %%
class FeatureTransformer(nn.Module):
    def __init__(self, d):
        super().__init__()
        self.register_buffer("offsets", torch.tensor([0] + sizes[:-1]).cumsum(0))
        self.cat_tokens = nn.Embedding(sum(sizes), d)
        self.num_weight = nn.Parameter(torch.randn(len(NUMS), d))
        self.num_bias = nn.Parameter(torch.zeros(len(NUMS), d))
        self.encoder = nn.TransformerEncoderLayer(d, 2, 2 * d, dropout=0.1, batch_first=True, norm_first=True)
        self.head = nn.Linear(d, n_classes)

    def forward(self, x_num, x_cat):
        numeric = x_num[:, :, None] * self.num_weight + self.num_bias
        tokens = torch.cat([numeric, self.cat_tokens(x_cat + self.offsets)], dim=1)
        return self.head(self.encoder(tokens).mean(dim=1))
# %%
def train_fn(model, loader, criterion, optimizer):
    model.train()
    final_loss = 0
    for batch in loader:
        num, cat, target = [t.to(CFG["device"]) for t in batch]
        optimizer.zero_grad()
        loss = criterion(model(num, cat), target)
        loss.backward()
        optimizer.step()
        final_loss += loss.item()
    return final_loss / len(loader)


def inference_fn(model, loader):
    model.eval()
    preds = []
    for num, cat, _ in loader:
        with torch.no_grad():
            logits = model(num.to(CFG["device"]), cat.to(CFG["device"]))
        preds.append(logits.double().softmax(dim=1).cpu().numpy())
    return np.concatenate(preds)
# %%
oof = np.zeros((len(loans), n_classes))
skf = StratifiedKFold(n_splits=CFG["folds"], shuffle=True, random_state=CFG["seed"])
for fold, (tr, va) in enumerate(skf.split(loans, y)):
    set_seed(CFG["seed"] + fold)
    scaler = RobustScaler().fit(loans.iloc[tr][NUMS])
    train_loader, valid_loader = make_loader(tr, scaler, True), make_loader(va, scaler, False)
    model = FeatureTransformer(CFG["d_token"]).to(CFG["device"])
    weights = len(tr) / (n_classes * np.bincount(y[tr]))
    criterion = nn.CrossEntropyLoss(weight=torch.tensor(weights, dtype=torch.float).to(CFG["device"]))
    optimizer = torch.optim.AdamW(model.parameters(), lr=CFG["lr"])
    stopper = EarlyStopping(CFG["patience"], f"fold{fold}.bin")
    for epoch in range(CFG["epochs"]):
        train_loss = train_fn(model, train_loader, criterion, optimizer)
        valid_loss = log_loss(y[va], inference_fn(model, valid_loader))
        print(f"FOLD {fold} EPOCH {epoch} train {train_loss:.4f} valid {valid_loss:.4f}")
        if stopper(valid_loss, model):
            break
    model.load_state_dict(torch.load(stopper.path))
    oof[va] = inference_fn(model, valid_loader)
# %%
print("OOF log loss:", round(log_loss(y, oof), 4))
print("OOF balanced accuracy:", round(balanced_accuracy_score(y, oof.argmax(axis=1)), 4))
pd.DataFrame(oof, columns=target_encoder.classes_).to_csv("oof.csv", index=False)
