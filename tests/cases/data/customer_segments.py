# %%
import numpy as np
import pandas as pd
import torch
from sklearn.model_selection import KFold
from sklearn.preprocessing import MinMaxScaler
from torch import nn
from torch.utils.data import DataLoader, Dataset

torch.manual_seed(6)
rng = np.random.default_rng(6)
device = "cuda" if torch.cuda.is_available() else "cpu"
# %%
crm = ("ABDCCABDBA DCABBDCAAC BDDACBCADB CCABDADBBA DACBCDABDC ABCDDBACCB BADCADCBAD CDBAACBDDA "
       "ACDB,CABDB DBACCADBCA BBDCADACBD CADBDCBAAC DDABCBACDB ACBDBADCCA BDCAADBCDB CABDCDABBC "
       "DACBBDACAD BCADCBDA,C ADBCDACBBD CBADACDBCA DBCABDACDB ACDBCABDAC BDACDBCADA CABDBCADCB "
       "DCBAADCBDA BACDCBADBC ADCBDABCAD CBDAB,DACB DABCADCBAD BCDACABDCB ADBCBDCABA CDABDCABDC").replace(" ", "")
with open("customers.csv", "w") as f:
    f.write("ID,Age,Spending,Family_Size,Segmentation\n")
    for i, segment in enumerate(crm):
        f.write(f"{i},{rng.integers(18, 80)},{rng.gamma(2, 300):.2f},{rng.integers(1, 7)},{segment.strip(',')}\n")
# %%
df = pd.read_csv("customers.csv", index_col="ID")
FEATURES = ["Age", "Spending", "Family_Size"]
df[FEATURES] = MinMaxScaler().fit_transform(df[FEATURES])
df["Segmentation"] = df["Segmentation"].astype("category")
df["target"] = df["Segmentation"].cat.codes
n_classes = len(df["Segmentation"].cat.categories)
# %%
class CustomerDataset(Dataset):
    def __init__(self, frame):
        self.x = torch.tensor(frame[FEATURES].to_numpy(), dtype=torch.float)
        self.y = torch.tensor(frame["target"].to_numpy(), dtype=torch.long)

    def __len__(self):
        return len(self.y)

    def __getitem__(self, i):
        return self.x[i], self.y[i]

criterion = nn.CrossEntropyLoss()

def run_fold(train_idx, valid_idx):
    model = nn.Sequential(nn.Linear(len(FEATURES), 16), nn.SiLU(), nn.Linear(16, n_classes)).to(device)
    optimizer = torch.optim.AdamW(model.parameters(), lr=5e-3)
    for x, y in DataLoader(CustomerDataset(df.iloc[train_idx]), batch_size=16, shuffle=True):
        optimizer.zero_grad()
        criterion(model(x.to(device)), y.to(device)).backward()
        optimizer.step()
    valid = CustomerDataset(df.iloc[valid_idx])
    with torch.no_grad():
        return criterion(model(valid.x.to(device)), valid.y.to(device)).item()
# %%
cv = [run_fold(tr, va) for tr, va in KFold(4, shuffle=True, random_state=1).split(df)]
print(f"CV log loss {np.mean(cv):.4f} +/- {np.std(cv):.4f}")
