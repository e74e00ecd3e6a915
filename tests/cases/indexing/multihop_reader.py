# %%
import torch
from torch import nn
from transformers import BertTokenizer, ElectraConfig, ElectraModel

torch.manual_seed(6)
device = "cuda" if torch.cuda.is_available() else "cpu"
examples = [
    {"question": "who built the bridge", "hops": ["the bridge was built by roebling"], "answerable": 1},
    {"question": "where is the tower", "hops": ["the river is long"], "answerable": 0},
    {"question": "where was the builder born", "hops": ["the bridge was built by roebling", "roebling was born in prussia"], "answerable": 1},
    {"question": "who named the river", "hops": ["the tower is old"], "answerable": 0},
    {"question": "where is the old tower", "hops": ["the tower is by the river", "the river is in prussia"], "answerable": 1},
    {"question": "who was born in the tower", "hops": ["the bridge is long", "the river is old"], "answerable": 0},
]
words = sorted({w for ex in examples for text in [ex["question"], *ex["hops"]] for w in text.split()})
tokenizer = BertTokenizer(vocab={w: i for i, w in enumerate(["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *words])})
# %%
def convert_example_to_features(example, tokenizer, max_seq_length=28):
    tokens, segment_ids = [tokenizer.cls_token], [0]
    for part, text in enumerate([example["question"], *example["hops"]]):
        pieces = tokenizer.tokenize(text) + [tokenizer.sep_token]
        tokens += pieces
        segment_ids += [part] * len(pieces)
    padding = [0] * (max_seq_length - len(tokens))
    return (tokenizer.convert_tokens_to_ids(tokens) + padding, [1] * len(tokens) + padding,
            segment_ids + padding, example["answerable"])

features = [convert_example_to_features(ex, tokenizer) for ex in examples]
train_data = torch.utils.data.TensorDataset(*map(torch.tensor, zip(*features)))
train_loader = torch.utils.data.DataLoader(train_data, batch_size=2)
# %%
class ChainVerifier(nn.Module):
    def __init__(self, config):
        super().__init__()
        self.encoder = ElectraModel(config)
        self.rank = nn.Linear(config.hidden_size, 2)

    def forward(self, input_ids, input_mask, segment_ids):
        hidden = self.encoder(input_ids, attention_mask=input_mask, token_type_ids=segment_ids)[0]
        return self.rank(hidden[:, 0])

config = ElectraConfig(vocab_size=len(tokenizer), embedding_size=16, hidden_size=16, num_hidden_layers=1,
                       num_attention_heads=2, intermediate_size=32, max_position_embeddings=64)
model = ChainVerifier(config).to(device)
optimizer = torch.optim.AdamW(model.parameters(), lr=5e-4)
# %%
for step, batch in enumerate(train_loader):
    *inputs, target = (t.to(device) for t in batch)
    loss = nn.functional.cross_entropy(model(*inputs), target)
    loss.backward()
    optimizer.step()
    optimizer.zero_grad()
    print(step, round(loss.item(), 4))
