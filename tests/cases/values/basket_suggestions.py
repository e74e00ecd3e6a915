# %%
import pandas as pd
import torch
from torch import nn
from torch.nn.utils.rnn import pad_sequence

torch.manual_seed(33)
device = "cuda" if torch.cuda.is_available() else "cpu"

articles = ["<pad>", "jeans", "hoodie", "socks", "scarf", "dress", "belt", "boots", "cap", "shirt", "coat"]
article_id = {name: i for i, name in enumerate(articles)}
transactions = pd.DataFrame(
    [("ana", "jeans"), ("ana", "belt"), ("ana", "shirt"), ("ben", "hoodie"), ("ben", "cap"), ("cleo", "dress"),
     ("dev", "boots"), ("dev", "coat"), ("dev", "scarf"), ("dev", "socks"), ("fay", "shirt"), ("fay", "jeans")],
    columns=["customer", "article"])
submission = pd.DataFrame({"customer": ["ana", "ben", "cleo", "dev", "eli", "fay"]})
# %%
class HistoryRecommender(nn.Module):
    def __init__(self, n_items, dim=8):
        super().__init__()
        self.items = nn.Embedding(n_items, dim, padding_idx=0)
        self.attention = nn.Linear(dim, 1)
        self.out = nn.Linear(dim, n_items - 1)

    def forward(self, history):
        vectors = self.items(history)
        scores = self.attention(vectors).squeeze(-1)
        scores = scores.masked_fill(history == 0, float("-inf"))
        weights = torch.softmax(scores, dim=1)
        profile = (weights.unsqueeze(-1) * vectors).sum(1)
        return self.out(profile)

model = HistoryRecommender(len(articles)).to(device).eval()
# %%
bought = transactions.assign(item=transactions.article.map(article_id)).groupby("customer").item.apply(list).to_dict()

def make_batch(customers):
    histories = [torch.tensor(bought.get(c, []), dtype=torch.long) for c in customers]
    return pad_sequence(histories, batch_first=True).to(device)

@torch.no_grad()
def recommend(customers, k=3):
    probs = model(make_batch(customers)).softmax(dim=-1)
    picks = torch.multinomial(probs, k) + 1
    return [" ".join(articles[i] for i in row) for row in picks.tolist()]
# %%
customers = submission.customer.tolist()
submission["prediction"] = [line for start in range(0, len(customers), 3) for line in recommend(customers[start:start + 3])]
submission
