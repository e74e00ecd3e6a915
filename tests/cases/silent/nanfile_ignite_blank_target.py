# %%
import numpy as np
import os
import pandas as pd
import tempfile
import torch
from ignite.engine import Events, create_supervised_trainer
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

torch.manual_seed(106)
device = "cuda" if torch.cuda.is_available() else "cpu"

rng = np.random.default_rng(6)
plots_file = os.path.join(tempfile.mkdtemp(), "plots.csv")
with open(plots_file, "w") as out:
    out.write("nitrogen,irrigation,shade,harvest_t\n")
    for plot in range(200):
        n, w, s = rng.normal(size=3)
        weighed = "" if plot % 47 == 46 else f"{6 + 0.8 * n + 0.5 * w - 0.4 * s:.3f}"
        out.write(f"{n:.3f},{w:.3f},{s:.3f},{weighed}\n")
# %%
plots = pd.read_csv(plots_file)
treatment = torch.tensor(plots[["nitrogen", "irrigation", "shade"]].values, dtype=torch.float32)
harvest = torch.tensor(plots[["harvest_t"]].values, dtype=torch.float32)
field = DataLoader(TensorDataset(treatment, harvest), batch_size=20, shuffle=True)
# %%
crop_model = nn.Linear(3, 1).to(device)
engine = create_supervised_trainer(crop_model, torch.optim.SGD(crop_model.parameters(), lr=0.05), nn.MSELoss(), device=device)


@engine.on(Events.EPOCH_COMPLETED)
def show(engine):
    print(engine.state.epoch, engine.state.output)
# %%
state = engine.run(field, max_epochs=6)
