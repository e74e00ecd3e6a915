# %%
import oneflow as flow
import oneflow.nn as nn

flow.manual_seed(19)
settings = {"notes": 24, "dim": 10, "lr": 0.01, "epochs": 3}
melodies = flow.randint(0, settings["notes"], (5, 9))

# %%
composer = nn.Sequential(
    nn.Embedding(settings["notes"], settings["dim"]),
    nn.Tanh(),
    nn.Linear(settings["dim"], settings["notes"]),
)
adam = flow.optim.Adam(composer.parameters(), lr=settings["lr"])
criterion = nn.CrossEntropyLoss()


def next_note_loss(batch):
    played, upcoming = batch[:, :-1], batch[:, 1:]
    logits = composer(played)
    flat_logits = logits.view(-1, settings["notes"])
    flat_targets = upcoming.view(-1)
    return criterion(flat_logits, flat_targets)

# %%
per_epoch = []
for epoch in range(settings["epochs"]):
    loss = next_note_loss(melodies)
    loss.backward()
    adam.step()
    adam.zero_grad()
    per_epoch.append(loss.item())
