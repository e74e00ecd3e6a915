# %%
import random

import lightning as L
import torch
from torch.utils.data import DataLoader
from transformers import AlbertConfig, AlbertForSequenceClassification

L.seed_everything(26)
ROLES = {"customer": 0, "agent": 1, "bot": 2}

def chat(speakers):
    return {"turns": [(s, [random.randrange(5, 120) for _ in range(random.randint(2, 6))]) for s in speakers], "solved": random.randrange(2)}

chats = [chat(["customer", "agent", "customer"]) for _ in range(16)] + [chat(["customer", "bot", "agent"]) for _ in range(8)]
# %%
def flatten_chats(items, length=24):
    ids, roles = torch.zeros(2, len(items), length, dtype=torch.long)
    for row, item in enumerate(items):
        pairs = [(token, ROLES[role]) for role, tokens in item["turns"] for token in [*tokens, 3]]
        ids[row, :len(pairs)], roles[row, :len(pairs)] = torch.tensor(pairs).T
    return {"input_ids": ids, "token_type_ids": roles, "attention_mask": (ids > 0).long(),
            "labels": torch.tensor([item["solved"] for item in items])}

tickets = DataLoader(chats, batch_size=8, collate_fn=flatten_chats)
# %%
class Resolver(L.LightningModule):
    def __init__(self):
        super().__init__()
        config = AlbertConfig(vocab_size=120, embedding_size=8, hidden_size=16, num_hidden_layers=1, num_attention_heads=2,
                              intermediate_size=32, max_position_embeddings=24)
        self.net = AlbertForSequenceClassification(config)

    def training_step(self, batch, batch_idx):
        return self.net(**batch).loss

    def configure_optimizers(self):
        return torch.optim.AdamW(self.parameters(), lr=1e-3)
# %%
resolver = Resolver()
trainer = L.Trainer(max_epochs=1, logger=False, enable_checkpointing=False, enable_progress_bar=False)
trainer.fit(resolver, tickets)
