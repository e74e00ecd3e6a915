# %%
import pandas as pd
import torch
from ignite.engine import Events, create_supervised_trainer
from sklearn.datasets import make_classification
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import StandardScaler
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

torch.manual_seed(4)
device = "cuda" if torch.cuda.is_available() else "cpu"
COVER_TYPES = {1: "Spruce/Fir", 2: "Lodgepole Pine", 3: "Ponderosa Pine", 4: "Cottonwood", 5: "Aspen", 6: "Douglas-fir", 7: "Krummholz"}
# %%
values, groups = make_classification(280, 10, n_informative=6, n_classes=7, n_clusters_per_class=1, flip_y=0, random_state=4)
raw = pd.DataFrame(values.round(3)).add_prefix("f")
raw["Cover_Type"] = pd.Series(list(COVER_TYPES)).iloc[groups].to_numpy()
raw.to_csv("train.csv", index_label="Id")
# %%
df = pd.read_csv("train.csv", index_col="Id")
X = StandardScaler().fit_transform(df.drop(columns="Cover_Type"))
y = df["Cover_Type"].to_numpy()
X_train, X_valid, y_train, y_valid = train_test_split(X, y, test_size=0.2, stratify=y, random_state=0)

def make_loader(X, y, shuffle=False):
    return DataLoader(TensorDataset(torch.tensor(X).float(), torch.tensor(y).long()), batch_size=32, shuffle=shuffle)

train_loader, valid_loader = make_loader(X_train, y_train, shuffle=True), make_loader(X_valid, y_valid)
# %%
model = nn.Sequential(nn.Linear(X.shape[1], 32), nn.BatchNorm1d(32), nn.ReLU(), nn.Linear(32, len(COVER_TYPES)), nn.LogSoftmax(dim=1)).to(device)
optimizer = torch.optim.Adam(model.parameters(), lr=0.01)
trainer = create_supervised_trainer(model, optimizer, nn.NLLLoss(), device=device)
history = []

@trainer.on(Events.EPOCH_COMPLETED)
def validate(engine):
    model.eval()
    with torch.no_grad():
        correct = sum((model(xb.to(device)).argmax(1).cpu() == yb).sum().item() for xb, yb in valid_loader)
    history.append(correct / len(valid_loader.dataset))
    print(f"epoch {engine.state.epoch}: loss {engine.state.output:.3f}, accuracy {history[-1]:.2f}")
# %%
trainer.run(train_loader, max_epochs=6)
