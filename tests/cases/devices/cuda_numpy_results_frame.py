# %%
import torch
import torch.nn as nn
import torch.nn.functional as F
import numpy as np
import pandas as pd

torch.manual_seed(6)
device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
customers = pd.DataFrame(np.random.default_rng(6).normal(size=(55, 4)), columns=["tenure", "spend", "calls", "late"])
churn_net = nn.Sequential(nn.Linear(4, 10), nn.ReLU(), nn.Linear(10, 1)).to(device).eval()
# %%
def score_customers(frame, chunk=20):
    features = torch.tensor(frame.values, dtype=torch.float32)
    chunks = []
    with torch.inference_mode():
        for part in features.split(chunk):
            risk = torch.sigmoid(churn_net(part.to(device)))
            chunks.append(risk.detach().flatten())
    return np.concatenate(chunks)
# %%
report = customers.assign(risk=score_customers(customers))
report.nlargest(5, "risk")
