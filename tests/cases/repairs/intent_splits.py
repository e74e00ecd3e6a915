# %%
import random
import torch
from torch.utils.data import DataLoader
from datasets import Dataset
from transformers import BertConfig, BertForSequenceClassification, BertTokenizerFast, DataCollatorWithPadding

torch.manual_seed(2)
random.seed(0)
device = "cuda" if torch.cuda.is_available() else "cpu"
# %%
WORDS = "play some jazz set an alarm weather tomorrow".split()
vocab = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"] + WORDS
tokenizer = BertTokenizerFast(vocab={w: i for i, w in enumerate(vocab)})
utterances = Dataset.from_list([
    {**tokenizer(" ".join(random.choices(WORDS, k=random.randint(2, 7)))), "labels": i % 3}
    for i in range(60)
])
splits = utterances.train_test_split(test_size=0.2, seed=0)
loader = DataLoader(splits, batch_size=8, collate_fn=DataCollatorWithPadding(tokenizer))
# %%
config = BertConfig(vocab_size=len(vocab), num_labels=3, hidden_size=32, num_hidden_layers=1,
                    num_attention_heads=2, intermediate_size=64)
model = BertForSequenceClassification(config).to(device)
# %%
optimizer = torch.optim.Adam(model.parameters(), lr=1e-2)
history = []
for epoch in range(2):
    for batch in loader:
        optimizer.zero_grad()
        loss = model(**batch.to(device)).loss
        loss.backward()
        optimizer.step()
        history.append(loss.item())
    print(f"epoch {epoch}: {history[-1]:.3f}")
