# %%
import torch
from torch import nn
from transformers import BertConfig, BertModel, BertTokenizer

torch.manual_seed(42)
class_names = ["negative", "neutral", "positive"]
texts = ["app crashes on start", "does the job", "love the new widgets", "too many ads", "it is fine i guess", "best planner ever"]
stars = torch.tensor([0, 1, 2, 0, 1, 2])
vocab = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"] + sorted({w for t in texts for w in t.split()})
tok = BertTokenizer(vocab={w: i for i, w in enumerate(vocab)})
encoding = tok(texts, padding=True, return_tensors="pt")

# %%
class SentimentClassifier(nn.Module):
    def __init__(self, n_classes):
        super().__init__()
        self.bert = BertModel(BertConfig(vocab_size=len(tok), hidden_size=24, num_hidden_layers=1, num_attention_heads=2, intermediate_size=32))
        self.drop = nn.Dropout(p=0.3)
        self.out = nn.Linear(self.bert.config.hidden_size, n_classes)

    def forward(self, input_ids, attention_mask):
        _, pooled_output = self.bert(input_ids=input_ids, attention_mask=attention_mask)
        output = self.drop(pooled_output)
        return self.out(output)

model = SentimentClassifier(len(class_names))
optimizer = torch.optim.AdamW(model.parameters(), lr=2e-4)

# %%
for epoch in range(2):
    logits = model(encoding["input_ids"], encoding["attention_mask"])
    loss = nn.CrossEntropyLoss()(logits, stars)
    loss.backward()
    optimizer.step()
    optimizer.zero_grad()
