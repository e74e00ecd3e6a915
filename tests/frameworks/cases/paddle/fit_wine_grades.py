# %%
import numpy as np
import paddle

paddle.seed(3)
rng = np.random.default_rng(3)

# The tasting panel grades each wine from 1 to 5.
grades = np.tile(np.arange(1, 6), 8)
measurements = (rng.normal(size=(40, 7)) + 0.5 * grades[:, None]).astype("float32")

# %%
class Wines(paddle.io.Dataset):
    def __len__(self):
        return len(grades)

    def __getitem__(self, index):
        return measurements[index], np.array([grades[index]], dtype="int64")


train_set = Wines()

# %%
network = paddle.nn.Sequential(
    paddle.nn.Linear(7, 24),
    paddle.nn.ReLU(),
    paddle.nn.Linear(24, 5),
)
model = paddle.Model(network)
model.prepare(
    paddle.optimizer.Adam(0.01, parameters=network.parameters()),
    paddle.nn.CrossEntropyLoss(),
    paddle.metric.Accuracy(),
)

# %%
model.fit(train_set, batch_size=8, epochs=2, shuffle=False, verbose=0)
report = model.evaluate(train_set, batch_size=8, verbose=0)
