# %%
import paddle
from paddle import nn

paddle.seed(13)
PATCH = 4
scans = paddle.randn([10, 2, 12, 12])
thickness = scans.mean(axis=[1, 2, 3]).unsqueeze(1)

# %%
def to_patches(images, p):
    n, c, h, w = images.shape
    grid = images.reshape([n, c, h // p, p, w // p, p])
    grid = grid.transpose([0, 2, 4, 1, 3, 5])
    return grid.view([n, (h // p) * (w // p), c * p * p])


class PatchRegressor(nn.Layer):
    def __init__(self):
        super().__init__()
        self.mix = nn.Sequential(nn.Linear(2 * PATCH * PATCH, 16), nn.GELU())
        self.out = nn.Linear(16, 1)

    def forward(self, images):
        return self.out(self.mix(to_patches(images, PATCH)).mean(axis=1))

# %%
regressor = PatchRegressor()
opt = paddle.optimizer.Adam(0.01, parameters=regressor.parameters())

# %%
errors = []
for _ in range(4):
    error = nn.functional.l1_loss(regressor(scans), thickness)
    error.backward()
    opt.step()
    opt.clear_grad()
    errors.append(error.item())
