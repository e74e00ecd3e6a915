# %%
import numpy as np
import paddle
import paddle.nn.functional as F
from paddle import nn

paddle.seed(8)
rng = np.random.default_rng(8)
CLASSES = ["field", "water", "forest", "town"]
TILE = 12

# %%
def to_tile(image, mask):
    """Tiles from the edge of the map are smaller, so fill them up."""
    extra = ((0, TILE - mask.shape[0]), (0, TILE - mask.shape[1]))
    image = np.pad(image, ((0, 0),) + extra)
    mask = np.pad(mask, extra, constant_values=255)
    return image.astype("float32"), mask.astype("int64")


sizes = [(12, 12), (12, 12), (12, 12), (12, 9), (10, 12), (10, 9)]
tiles = [to_tile(rng.random((3, h, w)), rng.integers(0, len(CLASSES), (h, w))) for h, w in sizes]
dataset = paddle.io.TensorDataset([paddle.to_tensor(np.stack(part)) for part in zip(*tiles)])
loader = paddle.io.DataLoader(dataset, batch_size=2)

# %%
segmenter = nn.Sequential(nn.Conv2D(3, 8, 3, padding=1), nn.ReLU(), nn.Conv2D(8, len(CLASSES), 1))
sgd = paddle.optimizer.Momentum(0.05, parameters=segmenter.parameters())


def pixel_loss(scores, masks):
    return F.cross_entropy(scores.transpose([0, 2, 3, 1]), masks)

# %%
seen = []
for images, masks in loader:
    scores = segmenter(images)
    loss = pixel_loss(scores, masks)
    loss.backward()
    sgd.step()
    sgd.clear_grad()
    seen.append(float(loss))
