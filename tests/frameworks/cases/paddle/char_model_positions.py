# %%
import paddle
import paddle.nn as nn
import paddle.nn.functional as F

paddle.seed(5)
text = "the tide came in and the boats rose with it, then the tide went out again. " * 6
alphabet = sorted(set(text))
stream = paddle.to_tensor([alphabet.index(c) for c in text])

# %%
model_cfg = {"vocab": len(alphabet), "width": 16, "max_positions": 32}
train_cfg = {"context": 48, "batch": 4, "steps": 5, "lr": 3e-3}

# %%
class CharModel(nn.Layer):
    def __init__(self, cfg):
        super().__init__()
        self.tok = nn.Embedding(cfg["vocab"], cfg["width"])
        self.pos = nn.Embedding(cfg["max_positions"], cfg["width"])
        self.block = nn.TransformerEncoderLayer(cfg["width"], 2, 32, dropout=0.0)
        self.readout = nn.Linear(cfg["width"], cfg["vocab"])

    def forward(self, chars):
        n = chars.shape[1]
        hidden = self.tok(chars) + self.pos(paddle.arange(n))
        causal = paddle.triu(paddle.full([n, n], -1e9), diagonal=1)
        return self.readout(self.block(hidden, causal))


def windows(step, cfg):
    starts = [7 * (step * cfg["batch"] + row) for row in range(cfg["batch"])]
    chunk = paddle.stack([stream[s:s + cfg["context"] + 1] for s in starts])
    return chunk[:, :-1], chunk[:, 1:]


def train(net, cfg):
    opt = paddle.optimizer.AdamW(cfg["lr"], parameters=net.parameters())
    curve = []
    for step in range(cfg["steps"]):
        chars, following = windows(step, cfg)
        loss = F.cross_entropy(net(chars).flatten(0, 1), following.flatten())
        loss.backward()
        opt.step()
        opt.clear_grad()
        curve.append(loss.item())
    return curve


lm = CharModel(model_cfg)

# %%
curve = train(lm, train_cfg)
