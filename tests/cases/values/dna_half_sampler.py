# %%
import torch

torch.manual_seed(7)
device = "cuda" if torch.cuda.is_available() else "cpu"

BASES = "ACGT"
genome = "ATGGCGTACGTTAGCATGGCGATCGATTACGATGGCGTTAACG" * 3
codes = torch.tensor([BASES.index(b) for b in genome], device=device)
# %%
bigram = torch.nn.Embedding(4, 4).to(device)
opt = torch.optim.Adam(bigram.parameters(), lr=0.1)
for _ in range(60):
    opt.zero_grad()
    torch.nn.functional.cross_entropy(bigram(codes[:-1]), codes[1:]).backward()
    opt.step()
# %%
serve = {"dtype": torch.float16, "temperature": 0.05, "length": 30}
bigram = bigram.to(serve["dtype"]).requires_grad_(False)

def next_base_probs(last):
    logits = bigram(last)
    weights = torch.exp(logits / serve["temperature"])
    return weights / weights.sum(-1, keepdim=True)

def synthesize(start):
    seq = [torch.tensor([BASES.index(start)], device=device)]
    while len(seq) < serve["length"]:
        seq.append(torch.multinomial(next_base_probs(seq[-1]), 1)[0])
    return "".join(BASES[int(i)] for i in seq)
# %%
strands = {b: synthesize(b) for b in BASES}
strands
