# %%
import torch
from transformers import GenerationConfig, GPT2Config, GPT2LMHeadModel

torch.manual_seed(9)
device = "cuda" if torch.cuda.is_available() else "cpu"

NOTES = [f"{n}{octave}" for octave in (3, 4, 5) for n in "CDEFGAB"]
intro = "C4 E4 G4 C5 G4 E4 D4 F4 A4 D5 A4 F4 E4 G4 B4 E5 B4 G4".split()
# %%
composer = GPT2LMHeadModel(GPT2Config(
    vocab_size=len(NOTES), n_embd=16, n_layer=1, n_head=2,
    n_positions=48,
    bos_token_id=None, eos_token_id=None,
)).to(device).eval()
# %%
BARS = 5
NOTES_PER_BAR = 8
sampling = GenerationConfig(do_sample=True, top_k=8, max_new_tokens=BARS * NOTES_PER_BAR)

def continue_tune(opening, how):
    seed = torch.tensor([[NOTES.index(n) for n in opening]], device=device)
    out = composer.generate(seed, attention_mask=torch.ones_like(seed), generation_config=how)
    return [NOTES[i] for i in out[0].tolist()]
# %%
tune = continue_tune(intro, sampling)
print(" ".join(tune))
