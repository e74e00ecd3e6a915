# %%
import paddle
from paddle import nn

paddle.seed(30)
houses = paddle.randn([32, 9])
prices = houses[:, :3].sum(axis=1, keepdim=True)


def make_mlp(widths, dropout=0.0):
    layers = []
    for n_in, n_out in zip(widths[:-2], widths[1:-1]):
        layers += [nn.Linear(n_in, n_out), nn.ReLU()]
        if dropout:
            layers.append(nn.Dropout(dropout))
    return nn.Sequential(*layers, nn.Linear(widths[-2], widths[-1]))

# %%
baseline = make_mlp([9, 24, 12, 1])
opt = paddle.optimizer.Adam(0.01, parameters=baseline.parameters())
for _ in range(10):
    nn.functional.mse_loss(baseline(houses), prices).backward()
    opt.step()
    opt.clear_grad()
paddle.save({"weights": baseline.state_dict(), "steps": 10}, "prices.pdparams")

# %%
# It overfits, so carry on from the same weights with some dropout.
regularised = make_mlp([9, 24, 12, 1], dropout=0.2)
saved = paddle.load("prices.pdparams")

# %%
regularised.load_state_dict(saved["weights"])
regularised.eval()
starting_point = regularised(houses)
