# %%
import numpy as np
import pandas as pd
import torch
from sklearn.linear_model import Ridge
from transformers import PreTrainedTokenizerFast, RobertaConfig, RobertaModel
from tokenizers import Tokenizer, models, pre_tokenizers, processors

torch.manual_seed(2)
rng = np.random.default_rng(2)
DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
WORDS = "students should learn online because school is far and teachers can help them every day".split()
essays = pd.DataFrame({"full_text": [" ".join(rng.choice(WORDS, n)) for n in (20, 35, 41, 18, 52, 27, 130, 44, 33, 97, 25, 58)],
                       "score": rng.integers(1, 7, 12)})
# %%
backend = Tokenizer(models.WordLevel({w: i for i, w in enumerate(["<s>", "<pad>", "</s>", "<unk>"] + WORDS)}, unk_token="<unk>"))
backend.pre_tokenizer = pre_tokenizers.Whitespace()
backend.post_processor = processors.RobertaProcessing(("</s>", 2), ("<s>", 0))
tokenizer = PreTrainedTokenizerFast(tokenizer_object=backend, bos_token="<s>", eos_token="</s>", pad_token="<pad>", unk_token="<unk>")
backbone = RobertaModel(RobertaConfig(vocab_size=len(tokenizer), hidden_size=16, num_hidden_layers=1, num_attention_heads=2,
                                      intermediate_size=32, max_position_embeddings=82, type_vocab_size=1))
backbone = backbone.to(DEVICE).eval()
# %%
params = {
    "batch_size": 4,
    "max_len": backbone.config.max_position_embeddings,
    "alpha": 1.0,
}

def mean_pooling(hidden, mask):
    mask = mask.unsqueeze(-1).float()
    return (hidden * mask).sum(1) / mask.sum(1).clamp(min=1e-9)

@torch.no_grad()
def get_embeddings(texts, batch_size, max_len):
    chunks = []
    for start in range(0, len(texts), batch_size):
        enc = tokenizer(texts[start:start + batch_size], padding=True, truncation=True, max_length=max_len, return_tensors="pt").to(DEVICE)
        hidden = backbone(input_ids=enc["input_ids"], attention_mask=enc["attention_mask"]).last_hidden_state
        chunks.append(mean_pooling(hidden, enc["attention_mask"]).cpu().numpy())
    return np.vstack(chunks)
# %%
X = get_embeddings(essays.full_text.tolist(), params["batch_size"], params["max_len"])
ridge = Ridge(alpha=params["alpha"]).fit(X, essays.score)
print("train R2", ridge.score(X, essays.score))
