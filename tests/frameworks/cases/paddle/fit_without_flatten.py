# %%
import paddle
from paddle.nn import Conv2D, CrossEntropyLoss, Linear, MaxPool2D, ReLU, Sequential

paddle.seed(9)
glyphs = paddle.rand([24, 1, 20, 20])
letters = paddle.randint(0, 7, [24, 1])
data = paddle.io.TensorDataset([glyphs, letters])

# %%
reader = Sequential(
    Conv2D(1, 4, 3, padding=1),
    ReLU(),
    MaxPool2D(2),
    Conv2D(4, 6, 3, padding=1),
    ReLU(),
    MaxPool2D(2),
    Linear(6 * 5 * 5, 32),
    ReLU(),
    Linear(32, 7),
)

# %%
trainer = paddle.Model(reader)
trainer.prepare(optimizer=paddle.optimizer.Adam(1e-3, parameters=reader.parameters()), loss=CrossEntropyLoss())

# %%
trainer.fit(data, epochs=1, batch_size=8, verbose=0)
result = trainer.evaluate(data, batch_size=8, verbose=0)
