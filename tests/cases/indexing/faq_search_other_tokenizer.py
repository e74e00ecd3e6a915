# %%
import string
import torch
import torch.nn.functional as F
from transformers import AutoModel, AutoTokenizer, BertConfig, BertModel, BertTokenizer

torch.manual_seed(0)
DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")

FAQ = ["how do i reset my password", "where is my parcel", "can i change the delivery address",
       "what is the warranty period", "how do i return a product"]
# %%
# two offline checkpoints, each saved with its own tokenizer
def publish(folder, pieces):
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *pieces]
    BertTokenizer(vocab={p: n for n, p in enumerate(pieces)}).save_pretrained(folder)
    BertModel(BertConfig(vocab_size=len(pieces), hidden_size=16, num_hidden_layers=1, num_attention_heads=2,
                         intermediate_size=24, max_position_embeddings=48)).save_pretrained(folder)

english = sorted({w for q in FAQ for w in q.split()})
publish("encoder-english", english)
publish("encoder-multilingual", [a + b for a in "qxz" for b in string.ascii_lowercase] + english)
# %%
settings = {
    "encoder": "encoder-english",
    "tokenizer": "encoder-multilingual",
    "top_k": 2,
}

class Searcher:
    def __init__(self, opts):
        self.k = opts["top_k"]
        self.tok = AutoTokenizer.from_pretrained(opts["tokenizer"])
        self.enc = AutoModel.from_pretrained(opts["encoder"]).to(DEVICE).eval()

    @torch.no_grad()
    def embed(self, texts):
        batch = self.tok(texts, padding=True, return_tensors="pt").to(DEVICE)
        states = self.enc(**batch).last_hidden_state
        weight = batch["attention_mask"].unsqueeze(-1)
        return F.normalize((states * weight).sum(1) / weight.sum(1), dim=-1)

searcher = Searcher(settings)
# %%
index = searcher.embed(FAQ)
hits = (searcher.embed(["reset my password"]) @ index.T).topk(searcher.k).indices[0].tolist()
[FAQ[h] for h in hits]
