# %%
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from torch import nn
from torch.utils.data import DataLoader, TensorDataset
from ignite.engine import Events, create_supervised_trainer

torch.manual_seed(4)
rng = np.random.default_rng(4)
device = "cuda" if torch.cuda.is_available() else "cpu"

folder = Path(tempfile.mkdtemp())
tenure = rng.integers(1, 60, 320)
monthly = rng.uniform(20, 110, 320).round(2)
export = pd.DataFrame({"tenure": tenure, "monthly_fee": monthly, "lifetime_spend": (tenure * monthly).round(2).astype(str)})
export["churned"] = (monthly > 1.4 * tenure + 22).astype(int)
export.loc[[37, 158, 244], "lifetime_spend"] = " "
export.to_csv(folder / "subscribers.csv", index=False)
# %%
subs = pd.read_csv(folder / "subscribers.csv")
subs["lifetime_spend"] = pd.to_numeric(subs["lifetime_spend"], errors="coerce")
inputs = subs.drop(columns="churned")
inputs = (inputs - inputs.mean()) / inputs.std()
table = TensorDataset(torch.tensor(inputs.values, dtype=torch.float32), torch.tensor(subs["churned"].values))
feed = DataLoader(table, batch_size=32, shuffle=True)
# %%
churn = nn.Sequential(nn.Linear(3, 16), nn.GELU(), nn.Linear(16, 2)).to(device)
trainer = create_supervised_trainer(churn, torch.optim.Adam(churn.parameters(), 2e-2), nn.CrossEntropyLoss(), device=device)


@trainer.on(Events.EPOCH_COMPLETED)
def report(engine):
    print(engine.state.epoch, engine.state.output)
# %%
state = trainer.run(feed, max_epochs=8)
