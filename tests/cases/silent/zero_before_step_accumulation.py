# %%
import torch
from torch import nn
from torch.utils.data import DataLoader, TensorDataset
from transformers import DistilBertConfig, DistilBertForSequenceClassification, get_linear_schedule_with_warmup

torch.manual_seed(17)
device = "cuda" if torch.cuda.is_available() else "cpu"

intent = torch.arange(192) % 3
utterances = torch.randint(0, 10, (192, 8)) + 10 * intent[:, None]
loader = DataLoader(TensorDataset(utterances, intent), batch_size=16, shuffle=True)
# %%
config = DistilBertConfig(vocab_size=30, dim=16, n_layers=1, n_heads=2, hidden_dim=32, max_position_embeddings=8, num_labels=3)
bot = DistilBertForSequenceClassification(config).to(device)
ACCUMULATE, EPOCHS = 2, 8
optimizer = torch.optim.AdamW(bot.parameters(), lr=1e-2)
schedule = get_linear_schedule_with_warmup(optimizer, 4, EPOCHS * len(loader) // ACCUMULATE)
# %%
bot.train()
for epoch in range(EPOCHS):
    for i, (ids, labels) in enumerate(loader, 1):
        loss = bot(input_ids=ids.to(device), labels=labels.to(device)).loss
        (loss / ACCUMULATE).backward()
        if i % ACCUMULATE == 0:
            torch.nn.utils.clip_grad_norm_(bot.parameters(), 1.0)
            bot.zero_grad()
            optimizer.step()
            schedule.step()
    print(f"epoch {epoch}: {loss.item():.4f}")
