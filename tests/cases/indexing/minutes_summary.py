# %%
import torch
from transformers import BartConfig, BartForConditionalGeneration

torch.manual_seed(6)
device = "cuda" if torch.cuda.is_available() else "cpu"
config = BartConfig(vocab_size=150, d_model=16, encoder_layers=1, decoder_layers=1, encoder_attention_heads=2,
                    decoder_attention_heads=2, encoder_ffn_dim=32, decoder_ffn_dim=32,
                    max_position_embeddings=40)
summariser = BartForConditionalGeneration(config).to(device).eval()
meetings = {day: torch.randint(4, 150, (n,)).tolist() for day, n in [("mon", 31), ("wed", 26)]}
# %%
STYLES = {
    "headline": {"max_new_tokens": 8, "min_new_tokens": 3},
    "brief": {"max_new_tokens": 24, "min_new_tokens": 10},
    "detailed": {"max_new_tokens": 60, "min_new_tokens": 30},
}

def summarise(ids, style):
    source = torch.tensor([[config.bos_token_id, *ids, config.eos_token_id]], device=device)
    out = summariser.generate(source, attention_mask=torch.ones_like(source), no_repeat_ngram_size=3, **STYLES[style])
    return out[0].tolist()
# %%
report = {}
for day, ids in meetings.items():
    for style in STYLES:
        report[day, style] = summarise(ids, style)
        print(day, style, len(report[day, style]))
