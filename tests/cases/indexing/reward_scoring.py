# %%
from types import SimpleNamespace

import torch
from transformers import BertTokenizer, DistilBertConfig, DistilBertForSequenceClassification
from transformers import GPT2Config, GPT2LMHeadModel, GPT2Tokenizer

torch.manual_seed(1)
device = "cuda" if torch.cuda.is_available() else "cpu"
reviews = ["the film was a joy to watch", "the plot was dull and slow", "a warm and funny story", "the acting was flat",
           "a joy from start to end", "slow start but a funny end"]
# %%
def load_policy():
    tok = GPT2Tokenizer().train_new_from_iterator(reviews, vocab_size=300)
    tok.pad_token = tok.eos_token
    config = GPT2Config(vocab_size=len(tok), n_positions=64, n_embd=16, n_layer=1, n_head=2,
                        bos_token_id=tok.eos_token_id, eos_token_id=tok.eos_token_id)
    return SimpleNamespace(tokenizer=tok, model=GPT2LMHeadModel(config).to(device).eval())

def load_critic():
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"] + sorted({w for r in reviews for w in r.split()})
    tok = BertTokenizer(vocab={p: i for i, p in enumerate(pieces)})
    config = DistilBertConfig(vocab_size=len(tok), dim=16, n_layers=1, n_heads=2, hidden_dim=32, num_labels=1)
    return SimpleNamespace(tokenizer=tok, model=DistilBertForSequenceClassification(config).to(device).eval())

policy, critic = load_policy(), load_critic()
# %%
class BestOfN:
    def __init__(self, generator, scorer, tokenizer, scorer_tokenizer=None, n=4):
        self.generator, self.scorer, self.n = generator, scorer, n
        self.tokenizer = tokenizer
        self.scorer_tokenizer = scorer_tokenizer or tokenizer

    @torch.no_grad()
    def propose(self, prompt):
        enc = self.tokenizer(prompt, return_tensors="pt").to(device)
        out = self.generator.generate(**enc, do_sample=True, max_new_tokens=5, num_return_sequences=self.n,
                                      pad_token_id=self.tokenizer.pad_token_id)
        return self.tokenizer.batch_decode(out, skip_special_tokens=True)

    @torch.no_grad()
    def score(self, texts):
        enc = self.scorer_tokenizer(texts, padding=True, return_tensors="pt").to(device)
        return self.scorer(input_ids=enc["input_ids"], attention_mask=enc["attention_mask"]).logits[:, 0]

    def __call__(self, prompt):
        candidates = self.propose(prompt)
        return candidates[self.score(candidates).argmax().item()]

sampler = BestOfN(policy.model, critic.model, policy.tokenizer, n=4)
# %%
best = [sampler(prompt) for prompt in ("the film was", "the plot was")]
print(ascii(best))
