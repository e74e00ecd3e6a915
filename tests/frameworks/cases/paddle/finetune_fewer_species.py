# %%
import paddle
import paddle.nn as nn
import paddle.nn.functional as F

paddle.seed(14)


class BirdNet(nn.Layer):
    def __init__(self, species):
        super().__init__()
        self.trunk = nn.Sequential(nn.Conv2D(1, 6, 3), nn.ReLU(), nn.AdaptiveAvgPool2D(2), nn.Flatten())
        self.neck = nn.Linear(24, 16)
        self.classifier = nn.Linear(16, species)

    def forward(self, spectrogram):
        return self.classifier(F.relu(self.neck(self.trunk(spectrogram))))


def restore(net, path):
    weights = paddle.load(path)
    net.load_state_dict(weights)
    return net

# %%
national = BirdNet(species=20)
opt = paddle.optimizer.SGD(0.05, parameters=national.parameters())
for _ in range(3):
    F.cross_entropy(national(paddle.randn([8, 1, 10, 10])), paddle.randint(0, 20, [8])).backward()
    opt.step()
    opt.clear_grad()
paddle.save(national.state_dict(), "national.pdparams")

# %%
garden_birds = ["robin", "wren", "blackbird"]
recordings = paddle.randn([9, 1, 10, 10])
heard = paddle.arange(9) % len(garden_birds)

# %%
garden = restore(BirdNet(species=len(garden_birds)), "national.pdparams")
head_opt = paddle.optimizer.SGD(0.05, parameters=garden.classifier.parameters())
for _ in range(3):
    F.cross_entropy(garden(recordings), heard).backward()
    head_opt.step()
    head_opt.clear_grad()
