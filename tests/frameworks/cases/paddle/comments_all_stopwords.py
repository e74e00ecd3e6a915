# %%
import paddle
import paddle.nn as nn

paddle.seed(17)
STOPWORDS = {"the", "is", "it", "a", "was", "what", "and", "so"}
comments = [
    ("the soup was cold", 0), ("lovely staff and a warm room", 1), ("the bread is fresh", 1),
    ("so slow and so loud", 0), ("it is what it is", 0), ("a lovely view", 1), ("the room was loud", 0),
]

# %%
def tokenize(sentence):
    return [word for word in sentence.split() if word not in STOPWORDS]


vocab = {"<unk>": 0}
for sentence, _ in comments:
    for word in tokenize(sentence):
        vocab.setdefault(word, len(vocab))

examples = [([vocab[word] for word in tokenize(sentence)], mood) for sentence, mood in comments]

# %%
class MaxOverWords(nn.Layer):
    def __init__(self):
        super().__init__()
        self.table = nn.Embedding(len(vocab), 8)
        self.score = nn.Linear(8, 2)

    def forward(self, ids):
        return self.score(paddle.max(self.table(ids), axis=1))


clf = MaxOverWords()
opt = paddle.optimizer.SGD(0.1, parameters=clf.parameters())

# %%
losses = []
for ids, mood in examples:
    logits = clf(paddle.to_tensor([ids], dtype="int64"))
    loss = nn.functional.cross_entropy(logits, paddle.to_tensor([mood]))
    loss.backward()
    opt.step()
    opt.clear_grad()
    losses.append(loss.item())
