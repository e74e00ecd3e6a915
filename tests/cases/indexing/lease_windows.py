# %%
import torch
from torch.nn.utils.rnn import pad_sequence
from transformers import XLMRobertaConfig, XLMRobertaModel

torch.manual_seed(41)
device = "cuda" if torch.cuda.is_available() else "cpu"
cfg = XLMRobertaConfig(vocab_size=300, hidden_size=16, num_hidden_layers=1, num_attention_heads=2, intermediate_size=32,
                       max_position_embeddings=34, type_vocab_size=1)
encoder = XLMRobertaModel(cfg, add_pooling_layer=False).to(device).eval()
leases = {name: torch.randint(5, 300, (n,)).tolist() for name, n in [("garage", 17), ("studio", 28), ("bakery", 95), ("farm", 140)]}
# %%
WINDOW = cfg.max_position_embeddings

def windows(ids, size):
    body = size - 2  # room for <s> and </s>
    return [[cfg.bos_token_id, *ids[i:i + body], cfg.eos_token_id] for i in range(0, len(ids), body)]

@torch.no_grad()
def embed(ids):
    batch = pad_sequence([torch.tensor(w) for w in windows(ids, WINDOW)], batch_first=True, padding_value=cfg.pad_token_id).to(device)
    keep = batch != cfg.pad_token_id
    states = encoder(input_ids=batch, attention_mask=keep.long()).last_hidden_state
    return states[keep].mean(0).cpu()
# %%
index = {name: embed(ids) for name, ids in leases.items()}
