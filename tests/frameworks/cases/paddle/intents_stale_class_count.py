# %%
import paddle
import paddle.nn.functional as F

paddle.seed(21)
hparams = dict(features=10, hidden=20, num_intents=4, lr=0.1, batch=6)

# %%
tickets = ["billing", "login", "delivery", "refund"] * 4
tickets += ["warranty", "billing", "cancel", "login", "cancel", "warranty", "refund", "delivery"]
intent_id = {name: i for i, name in enumerate(dict.fromkeys(tickets))}
y = paddle.to_tensor([intent_id[name] for name in tickets])
X = paddle.randn([len(tickets), hparams["features"]])

# %%
class Router(paddle.nn.Layer):
    def __init__(self, features, hidden, num_intents, **unused):
        super().__init__()
        self.inner = paddle.nn.Linear(features, hidden)
        self.outer = paddle.nn.Linear(hidden, num_intents)

    def forward(self, x):
        return F.log_softmax(self.outer(F.gelu(self.inner(x))), axis=-1)


def update(net, opt, xb, yb):
    nll = F.nll_loss(net(xb), yb)
    nll.backward()
    opt.step()
    opt.clear_grad()
    return nll.item()


router = Router(**hparams)
opt = paddle.optimizer.SGD(hparams["lr"], parameters=router.parameters())

# %%
size = hparams["batch"]
trace = [update(router, opt, X[i:i + size], y[i:i + size]) for i in range(0, len(tickets), size)]
